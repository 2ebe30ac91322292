"""The page that logs the user in to Neo4j Browser. It must be served from the same origin as Browser."""

import hashlib
import io
import json
import zipfile
from importlib import resources
from pathlib import Path

from explorer.core.output_files import write_atomically
from explorer.server.files import translate_cache_errors

INITIAL_QUERY = "MATCH p = (:Program)-[:CONTAINS]->(:Module)-[:CONTAINS]->(:Function) RETURN p LIMIT 100"


@translate_cache_errors()
def add_login_page(browser_jar: Path) -> Path:
    """Return the path of a cached copy of `browser_jar` with the login page added. Neo4j serves only one jar."""
    package_files = resources.files(__package__)
    page = package_files.joinpath("explorer.html").read_text(encoding="utf-8")
    script = f"const INITIAL_QUERY = {json.dumps(INITIAL_QUERY)};\n"
    script += package_files.joinpath("explorer.js").read_text(encoding="utf-8")
    digest = hashlib.sha256((page + script).encode()).hexdigest()[:12]
    patched_jar = browser_jar.with_stem(f"{browser_jar.stem}-{digest}")
    if not zipfile.is_zipfile(patched_jar):
        content = io.BytesIO(browser_jar.read_bytes())
        with zipfile.ZipFile(content, "a") as jar:
            jar.writestr("browser/explorer.html", page)
            jar.writestr("browser/explorer.js", script)
        write_atomically(patched_jar, content.getvalue(), mode=0o644)
    return patched_jar
