import json
import shutil

import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file, save

import zoo
from camenv import InputError
from zoo.record import Measurement


@pytest.mark.parametrize("name", zoo.list_models())
def test_a_bundled_model_round_trips_with_its_record_and_card(name, tmp_path):
    model = zoo.from_pretrained(name)
    model.save_pretrained(tmp_path, name)
    for file in ("model.safetensors", "config.json", "README.md"):
        assert (tmp_path / file).read_bytes() == (zoo.BUNDLED / name / file).read_bytes()
    card = ModelCard.load(tmp_path / "README.md")
    assert len(card.data.eval_results) == len(model.record.errors) > 0 and "mocap.cs.cmu.edu" in card.text
    assert not model.training and (tmp_path / "model.safetensors").stat().st_size <= 8e6


def test_full_precision_weights_are_kept_exactly(tmp_path):
    model = zoo.PoseIRM()
    model.save_pretrained(tmp_path)
    torch.testing.assert_close(zoo.from_pretrained(tmp_path).state_dict(), model.state_dict(), rtol=0, atol=0)


def weights(change):
    def spoil(folder):
        tensors = {key: value.clone() for key, value in load_file(folder / "model.safetensors").items()}
        change(tensors)
        (folder / "model.safetensors").write_bytes(save(tensors))

    return spoil


def config(change):
    def spoil(folder):
        content = json.loads((folder / "config.json").read_text())
        change(content)
        (folder / "config.json").write_text(json.dumps(content))

    return spoil


def cut(name):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:-40])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (weights(lambda w: w.pop("network.norm.bias")), "lacks network.norm.bias"),
        (weights(lambda w: w.update(extra=torch.zeros(1))), "unexpected extra"),
        (weights(lambda w: w["network.norm.bias"].fill_(torch.nan)), "NaN or infinity in network.norm.bias"),
        (config(lambda c: c["config"].update(width=4096)), "wrong shape"),
        (config(lambda c: c["config"].update(depth=3)), "depth = 3"),
        (config(lambda c: c.update(format_version=2, config=None)), "format 2.*upgrade camenv"),
        (config(lambda c: c.update(family="bert")), "'bert'; choose from poseirm"),
        (cut("model.safetensors"), "cut short"),
        (cut("config.json"), "config.json is not"),
        (
            lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"),
            "model.safetensors is missing",
        ),
    ],
)
def test_loading_is_strict(tmp_path, spoil, message):
    spoil(shutil.copytree(zoo.BUNDLED / "poseirm", tmp_path / "copy"))
    with pytest.raises(InputError, match=f"copy: .*{message}"):
        zoo.from_pretrained(tmp_path / "copy")


def test_an_unknown_name_lists_the_models():
    with pytest.raises(InputError, match=r"'posirm'; choose from .*poseirm"):
        zoo.from_pretrained("posirm")


def test_saving_does_not_replace_somebodys_readme(tmp_path):
    (tmp_path / "README.md").write_text("my notes")
    with pytest.raises(InputError, match="folder of its own"):
        zoo.from_pretrained("poseirm").save_pretrained(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my notes"]


def test_a_users_words_stay_words_in_the_card():
    model, words = zoo.from_pretrained("poseirm"), "a|b\n---\n<script>[x](y)"
    errors = [Measurement(data=words, metric="mpjpe_mm", value=1)]
    model.record = model.record.model_copy(update={"data": words, "credit": words, "errors": errors})
    card = ModelCard(model.files("me/mine")["README.md"].decode())
    assert card.data.eval_results[0].dataset_name.startswith("a|b")
    assert not any(markup in card.text for markup in ("<script>", "[x](y)", "a|b", "\n---\n"))
