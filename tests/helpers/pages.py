"""What the tests that span several pages share."""

from tcore.ui.navigation import PAGES

# The pages that analyze the sidebar's data.
ANALYSIS_PAGES = [
    name for name in PAGES if name not in ("start", "data", "lessons", "papers", "prediction")
]
QUICK_SETTINGS = {"n": 50, "reps": 20}


def encode_csv(frame):
    return frame.to_csv(index=False).encode()


def run_snippet(snippet):
    """Execute a snippet, and return its variables."""
    variables = {}
    exec(snippet, variables)
    return variables
