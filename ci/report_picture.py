"""Take the manual's picture: measure an example, draw the report and photograph it in Chromium.

usage: python ci/report_picture.py

It needs prelit installed, `chromium` on PATH and a quiet machine. It writes docs/report.png.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SCRIPT = ROOT / "examples" / "heat.py"
PICTURE = ROOT / "docs" / "report.png"
WIDTH, HEIGHT = 900, 376  # down to the end of the bars' legend


def draw_report(folder: Path) -> Path:
    shutil.copy(SCRIPT, folder)  # the page shows the script's name as it was given
    prelit = sys.executable, "-m", "prelit_harness"
    subprocess.run([*prelit, "latency", "--json=a.json", SCRIPT.name], cwd=folder, check=True)
    subprocess.run([*prelit, "report", "a.json", "-o", "report.html"], cwd=folder, check=True)
    return folder / "report.html"


def main(arguments: list[str]) -> None:
    chromium = shutil.which("chromium")
    if arguments or chromium is None:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        page = draw_report(Path(folder))
        for path in (folder, ROOT, sys.prefix):
            if str(path) in page.read_text():
                sys.exit(f"the page shows the path {path}")
        options = [
            "--headless",
            "--no-sandbox",  # it cannot start as root, or in most containers
            "--disable-dev-shm-usage",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--hide-scrollbars",
            "--log-level=3",
            f"--user-data-dir={folder}/profile",
            f"--window-size={WIDTH},{HEIGHT}",
            f"--screenshot={folder}/report.png",
        ]
        subprocess.run([chromium, *options, page.as_uri()], check=True)
        shutil.copy(f"{folder}/report.png", PICTURE)
    print(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main(sys.argv[1:])
