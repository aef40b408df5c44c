"""ViewSelect-v0."""

from typing import Any

from camenv.envs.episodes import Episodes, Selections
from camenv.envs.pose_room import PoseRoom
from camenv.envs.simulator import Simulator


class ViewSelect(PoseRoom):
    """A person moves in front of V fixed cameras, of which an agent switches on a few at each step.

    ## Observations
    `PoseRoom`'s, with zeros for the cameras that are off; and `selected` [V]. The first `select` are on at the start.

    ## Actions
    The numbers of `select` cameras. Naming one twice wastes a choice.

    ## Reward
    `PoseRoom`'s, from the cameras that are on.

    ## Episode end
    An episode is one clip, and is truncated at its last frame.

    ## Arguments
    - `select`: how many cameras are on; 3.
    - `PoseRoom`'s, but with 8 `views` of the `"wide"` rig unless another rig is given.
    """

    def __init__(self, select: int = 3, **arguments: Any) -> None:
        self._select = select
        usual: dict[str, Any] = {} if "rig" in arguments else {"views": 8, "rig": "wide"}
        super().__init__(**usual | arguments)

    def make_episodes(self, simulator: Simulator, observe: Any, estimator: Any, count: int) -> Episodes:
        return Selections(simulator, observe, estimator, count, self._select)
