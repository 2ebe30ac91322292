"""Rewrite explorer/server/jars.txt for other versions of Neo4j and its Browser. Requires Maven on PATH.

Usage: python tools/pin_jars.py 5.26.30 5.24.0
"""

import argparse
import hashlib
import re
import subprocess
import tempfile
from pathlib import Path

JAR_LIST_FILE = Path(__file__).parent.parent / "explorer" / "server" / "jars.txt"
HEADER = "# group:artifact:version[:classifier], bytes, SHA-256. Written by tools/pin_jars.py."
POM_TEMPLATE = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>explorer</groupId><artifactId>pins</artifactId><version>0</version>
  <dependencies>
    <dependency><groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>{neo4j}</version></dependency>
    <dependency>
      <groupId>org.neo4j.client</groupId><artifactId>neo4j-browser</artifactId><version>{browser}</version>
    </dependency>
  </dependencies>
</project>"""
DEPENDENCY_LINE = re.compile(
    r"^\s*([^:\s]+):([^:]+):jar:(?:([^:]+):)?([^:]+):(?:compile|runtime):(.+?\.jar)", re.MULTILINE
)


def list_runtime_dependencies(neo4j_version: str, browser_version: str) -> str:
    """Return Maven's list of the transitive runtime dependencies, with their paths in the local repository."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "pom.xml").write_text(POM_TEMPLATE.format(neo4j=neo4j_version, browser=browser_version))
        options = ["-DincludeScope=runtime", "-DoutputAbsoluteArtifactFilename=true", "-DoutputFile=jars.txt"]
        command = ["mvn", "-q", "-B", "--strict-checksums", "dependency:list", *options]
        subprocess.run(command, cwd=directory, check=True)
        return Path(directory, "jars.txt").read_text()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("neo4j")
    parser.add_argument("browser")
    versions = parser.parse_args()
    dependency_list = list_runtime_dependencies(versions.neo4j, versions.browser)
    lines = []
    for group, artifact, classifier, version, path in DEPENDENCY_LINE.findall(dependency_list):
        content = Path(path).read_bytes()
        coordinate = ":".join(filter(None, [group, artifact, version, classifier]))
        lines.append(f"{coordinate} {len(content)} {hashlib.sha256(content).hexdigest()}")
    JAR_LIST_FILE.write_text("\n".join([HEADER, *sorted(lines), ""]))
    print(f"Pinned {len(lines)} jars in {JAR_LIST_FILE}")


if __name__ == "__main__":
    main()
