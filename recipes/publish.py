"""camenv publish MODEL OWNER/NAME"""

import zoo
from zoo import hub


def publish(model: str, repo_id: str, public: bool = False, dry_run: bool = False) -> None:
    hub.check_repo_id(repo_id)
    loaded, visibility = zoo.from_pretrained(model), "public" if public else "private"
    if not dry_run:
        print(f"published {repo_id} ({visibility}): {loaded.push_to_hub(repo_id, public=public)}")
        return
    files = loaded.files(repo_id)
    print(f"Nothing was sent. These would go to the {visibility} repo {repo_id}:")
    for name, content in files.items():
        print(f"  {name}  {len(content):,} bytes")
    print(f"\n{files[hub.CARD].decode()}")
