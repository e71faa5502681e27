"""Random histories of edits and failed runs on the real engine, judged only by what a user can see."""
