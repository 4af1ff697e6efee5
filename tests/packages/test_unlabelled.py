import gzip
import json
import subprocess
import sys

from tests.support import ROOT


def test_the_script_leaves_out_what_codi_crac_annotated(tmp_path):
    meeting = json.dumps({"meeting_transcripts": [{"speaker": "PM", "content": "Hi {gap} all"}]})
    files = {
        "CODI-CRAC21-Corpus/Persuasion_test.CONLLUA": "# newdoc id = x/20180101-000001\n",
        "CODI-CRAC22-Corpus/Persuasion_train.CONLLUA": "# newdoc id = y/20180101-000002\n",
        "persuasionforgood/data/FullData/full_dialog.csv": ",Unit,Turn,B4,B2\n"
        + "".join(f"0,Hello,0,1,20180101-00000{n}_7_live\n" for n in (1, 2, 3)),
        "QMSum/data/Product/all/ES2002a.json": meeting,
        "QMSum/data/Product/all/ES2014b.json": meeting,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    subprocess.run([sys.executable, ROOT / "scripts/build_unlabelled.py", tmp_path], check=True)
    built = sorted((tmp_path / "unlabelled").iterdir())
    assert [json.loads(gzip.decompress(path.read_bytes())) for path in built] == [
        {"id": "ami/ES2002a", "messages": [{"name": "PM", "content": "Hi all"}]},
        {
            "id": "persuasion/20180101-000003_7_live",
            "messages": [{"name": "1", "content": "Hello"}],
        },
    ]
