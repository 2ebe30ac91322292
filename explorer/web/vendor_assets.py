"""The third-party scripts and styles of the web UI, extracted from the WebJars that jars.txt pins."""

from zipfile import ZipFile

from explorer.core.progress import Progress
from explorer.server import settings
from explorer.server.jars import fetch_jars, read_pinned_jars

_PATHS_BY_ARTIFACT = {
    "codemirror": (
        "lib/codemirror.js",
        "lib/codemirror.css",
        "mode/cypher/cypher.js",
        "addon/edit/matchbrackets.js",
        "addon/hint/show-hint.js",
        "addon/hint/show-hint.css",
    ),
    "dagre": ("dist/dagre.min.js",),
}


def load_vendor_assets(progress: Progress) -> dict[str, bytes]:
    """Return the content of each asset by file name, downloading any jars that are not cached."""
    jars, jar_directory = read_pinned_jars("explorer.web"), settings.get_cache_directory() / "web"
    fetch_jars(jars, jar_directory, progress, "JavaScript for the web UI")
    assets = {}
    for jar in jars:
        _, artifact, version = jar.coordinate.split(":")
        with ZipFile(jar_directory / jar.filename) as archive:
            for path in _PATHS_BY_ARTIFACT[artifact]:
                filename = path.rpartition("/")[2]
                assets[filename] = archive.read(f"META-INF/resources/webjars/{artifact}/{version}/{path}")
    return assets
