import json
import subprocess
import sys
from pathlib import Path

from tests.support.installation import PRESET


def test_a_running_service_sees_what_is_imported(service, tmp_path):
    preset = PRESET | {"Id": "1500000000000-cli001", "Name": "Vidéos"}
    saved = tmp_path / "presets.json"
    saved.write_text(json.dumps({"Presets": [preset]}))
    command = [Path(sys.executable).with_name("reelastic"), "import", saved]
    ascii_terminal = service.environ | {"PYTHONIOENCODING": "ascii"}
    first, again = (
        subprocess.check_output(command, env=ascii_terminal, text=True) for _ in range(2)
    )
    assert first.endswith("1 imported, 0 here already.\n")
    assert again == "0 imported, 1 here already.\n"
    assert service.client.read_preset(Id=preset["Id"])["Preset"]["Name"] == preset["Name"]
    service.client.delete_preset(Id=preset["Id"])
