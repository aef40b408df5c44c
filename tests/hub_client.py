"""Uses the real Hub client against the loopback Hub; `test_hub.py` runs this in a fresh process."""

import os
import sys

import huggingface_hub.constants
import pytest
import torch

import zoo
from camenv import InputError

assert huggingface_hub.constants.ENDPOINT.startswith("http://127.0.0.1:")


def same(a, b):
    return a.record == b.record and all(map(torch.equal, a.state_dict().values(), b.state_dict().values()))


def refused(message, call, *arguments, **options):
    with pytest.raises(InputError, match=message) as caught:
        call(*arguments, **options)
    print(caught.getrepr(style="native"))


first, second = zoo.from_pretrained("poseirm"), zoo.from_pretrained("abstract-pose")
if sys.argv[1] == "offline":
    assert os.environ["HF_HUB_OFFLINE"] == "1" and same(zoo.from_pretrained("me/model"), second)
    refused("cannot be reached", zoo.from_pretrained, "me/never-seen")
    refused("cannot be reached", first.push_to_hub, "me/model")
else:
    commit = first.push_to_hub("me/model").rsplit("/", 1)[1]
    second.push_to_hub("me/model")
    assert same(zoo.from_pretrained("me/model"), second) and same(
        zoo.from_pretrained("me/model", revision=commit), first
    )
    refused("no revision 'v9'", zoo.from_pretrained, "me/model", revision="v9")
    refused("not on the Hub", zoo.from_pretrained, "me/other")
    refused("no other kind of weights", zoo.from_pretrained, "them/pickled")
    refused("401.*hf auth login", first.push_to_hub, "me/other", token="hf_wrong")
    refused("no Hub id", first.push_to_hub, "model")
    first.push_to_hub("me/open", public=True)
    refused("exists and is public", second.push_to_hub, "me/open")
    refused("exists and is private", first.push_to_hub, "me/model", public=True)
