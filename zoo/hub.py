"""Moving checkpoints to and from the Hugging Face Hub. The client is imported late, as local models need none."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from camenv import InputError

WEIGHTS, CONFIG, CARD = "model.safetensors", "config.json", "README.md"


def check_repo_id(repo_id: str) -> None:
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(repo_id if repo_id.count("/") == 1 else "")
    except HFValidationError:
        raise InputError(f"{repo_id!r} is no Hub id; write OWNER/NAME, in letters, digits, '-', '_' and '.'") from None


def download(repo_id: str, revision: str | None, token: str | None) -> Path:
    """The folder in the Hub's cache that holds one commit's config and weights. Offline, the cache alone is read."""
    from huggingface_hub import hf_hub_download

    with _explained(repo_id, revision):
        config = Path(hf_hub_download(repo_id, CONFIG, revision=revision, token=token))
        # The folder is named for the commit, so a push between the two downloads cannot mix two checkpoints.
        hf_hub_download(repo_id, WEIGHTS, revision=config.parent.name, token=token)
    return config.parent


def upload(repo_id: str, files: dict[str, bytes], public: bool, token: str | None) -> str:
    from huggingface_hub import CommitOperationAdd, HfApi

    check_repo_id(repo_id)
    api = HfApi(token=token)
    with _explained(repo_id, None):
        api.create_repo(repo_id, private=not public, exist_ok=True)
        # A repo that exists keeps its visibility, whatever was asked for above.
        private = api.model_info(repo_id).private
        if not private and not public:
            raise InputError(f"{repo_id} exists and is public; pass --public (public=True) to publish there")
        if private and public:
            raise InputError(f"{repo_id} exists and is private; leave out --public, or open it in its Hub settings")
        operations = [CommitOperationAdd(name, content) for name, content in files.items()]
        return api.create_commit(repo_id, operations, commit_message="Upload a camenv checkpoint").commit_url


@contextmanager
def _explained(repo_id: str, revision: str | None) -> Iterator[None]:
    """Turn the client's errors into advice. They are not chained, because their requests hold the token."""
    from huggingface_hub import errors

    login = "run `hf auth login` with a token that has access"
    try:
        yield
    except errors.RevisionNotFoundError:
        raise InputError(f"{repo_id} has no revision {revision!r}; give a branch, a tag or a commit") from None
    except errors.RepositoryNotFoundError:
        raise InputError(f"{repo_id} is not a folder here, and not on the Hub; if it is private, {login}") from None
    except errors.LocalEntryNotFoundError:
        raise InputError(f"{repo_id} is not a folder here or in the cache, and the Hub cannot be reached") from None
    except errors.EntryNotFoundError:
        raise InputError(f"{repo_id} lacks {CONFIG} or {WEIGHTS}; no other kind of weights is loaded") from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        raise InputError(
            f"the Hub answered {status} for {repo_id}; {login if status in (401, 403) else 'try later'}"
        ) from None
    except (errors.OfflineModeIsEnabled, *errors.HfHubHTTPError.__bases__) as error:  # type: ignore[misc]
        raise InputError(f"the Hub cannot be reached for {repo_id} ({type(error).__name__})") from None
