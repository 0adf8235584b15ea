"""Starts Streamlit on the dashboard."""

from pathlib import Path

lazy from streamlit.web.cli import main as run_streamlit

from tcore.utils import APP_DIRECTORY
lazy from tcore.models import load_models

_LOOPBACK_HOSTS = ("127.0.0.1", "localhost")


def run_dashboard(host: str, port: int, models_path: Path | None) -> None:
    if models_path is not None:
        load_models(models_path)
    flags = [f"--server.address={host}", f"--server.port={port}"]
    if host not in _LOOPBACK_HOSTS:
        # Clients may use any host name. Streamlit's welcome message would query an external
        # service for this computer's public address, so it is replaced.
        flags += ["--server.allowedHosts=*", "--logger.hideWelcomeMessage=true"]
        print(f"tcore is open to everyone who can reach {host} on port {port}.", flush=True)
    run_streamlit(["run", str(APP_DIRECTORY / "app.py"), *flags], prog_name="tcore")
