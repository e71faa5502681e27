name: Set up gpupools
description: Installs the project and, given a vendor, logs in to that cloud with OIDC.

inputs:
  project:
    description: The folder that holds Pulumi.yaml.
    required: true
  target:
    description: An entry of the matrix that matrix.py prints, as JSON. Without it there is no login.
    default: '{}'
  variables:
    description: The `vars` context as JSON, which an action cannot read by itself.
    default: '{}'
  pulumi:
    description: Whether to install Pulumi, and the programs with which it reaches a cluster.
    default: 'false'
  pulumi-version:
    description: The version of Pulumi's command line. Without one, a job would take whatever its runner has.
    default: '3.260.0'

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: '3.12'
        cache: pip
        cache-dependency-path: '**/requirements.txt'

    # Pulumi.yaml names this virtual environment, so Pulumi and the command line run the same code.
    - name: Install the project
      shell: bash
      working-directory: ${{ inputs.project }}
      run: |
        python -m venv .venv
        .venv/bin/pip install --quiet --requirement requirements.txt
        echo "$PWD/.venv/bin" >> "$GITHUB_PATH"

    # Each installed SDK asks for the provider of its own version, which requirements.txt may leave open.
    - name: Name the plugins
      id: plugins
      if: inputs.pulumi == 'true'
      shell: bash
      working-directory: ${{ inputs.project }}
      run: |
        versions=$(.venv/bin/pip list --format freeze | grep -i '^pulumi[-_]' | sha256sum)
        echo "versions=${versions%% *}" >> "$GITHUB_OUTPUT"

    # Not all of ~/.pulumi, which holds the backend's credentials.
    - if: inputs.pulumi == 'true'
      uses: actions/cache@v6
      with:
        path: ~/.pulumi/plugins
        key: pulumi-plugins-${{ runner.os }}-${{ runner.arch }}-${{ fromJSON(inputs.target).vendor }}-${{ steps.plugins.outputs.versions }}

    - if: fromJSON(inputs.target).vendor == 'aws'
      uses: aws-actions/configure-aws-credentials@v6
      with:
        # A {0} in the variable stands for the stack's account, so one setting serves many accounts.
        role-to-assume: ${{ format(fromJSON(inputs.variables).AWS_ROLE_ARN, fromJSON(inputs.target).account) }}
        aws-region: ${{ fromJSON(inputs.target).region }}

    - if: fromJSON(inputs.target).vendor == 'google'
      uses: google-github-actions/auth@v3
      with:
        workload_identity_provider: ${{ fromJSON(inputs.variables).GCP_WORKLOAD_IDENTITY_PROVIDER }}
        service_account: ${{ fromJSON(inputs.variables).GCP_SERVICE_ACCOUNT }}
        project_id: ${{ fromJSON(inputs.target).account || fromJSON(inputs.variables).GCP_PROJECT }}

    - if: fromJSON(inputs.target).vendor == 'azure'
      uses: azure/login@v3
      with:
        client-id: ${{ fromJSON(inputs.variables).AZURE_CLIENT_ID }}
        tenant-id: ${{ fromJSON(inputs.variables).AZURE_TENANT_ID }}
        subscription-id: ${{ fromJSON(inputs.target).account || fromJSON(inputs.variables).AZURE_SUBSCRIPTION_ID }}

    # The login above serves gpupools. Pulumi's Azure provider asks GitHub for a token of its own.
    - name: Tell the Azure provider who it is
      if: fromJSON(inputs.target).vendor == 'azure'
      shell: bash
      env:
        CLIENT: ${{ fromJSON(inputs.variables).AZURE_CLIENT_ID }}
        TENANT: ${{ fromJSON(inputs.variables).AZURE_TENANT_ID }}
        SUBSCRIPTION: ${{ fromJSON(inputs.target).account || fromJSON(inputs.variables).AZURE_SUBSCRIPTION_ID }}
      run: |
        {
          echo "ARM_USE_OIDC=true"
          echo "ARM_CLIENT_ID=$CLIENT"
          echo "ARM_TENANT_ID=$TENANT"
          echo "ARM_SUBSCRIPTION_ID=$SUBSCRIPTION"
        } >> "$GITHUB_ENV"

    # The kubeconfig that gpupools builds runs these. The runner has the AWS command line already.
    - if: inputs.pulumi == 'true' && fromJSON(inputs.target).vendor == 'google'
      uses: google-github-actions/setup-gcloud@v3
      with:
        install_components: gke-gcloud-auth-plugin

    - name: Install kubelogin
      if: inputs.pulumi == 'true' && fromJSON(inputs.target).vendor == 'azure'
      shell: bash
      run: |
        # GitHub's token is short-lived, so ask for the one that AKS takes while it is fresh.
        az account get-access-token --resource 6dae42f8-4368-4678-94ff-3960e28e3630 --output none
        az aks install-cli --install-location "$RUNNER_TEMP/bin/kubectl" \
          --kubelogin-install-location "$RUNNER_TEMP/bin/kubelogin"
        echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"

    - if: inputs.pulumi == 'true'
      uses: pulumi/actions@v7
      with:
        pulumi-version: ${{ inputs.pulumi-version }}
