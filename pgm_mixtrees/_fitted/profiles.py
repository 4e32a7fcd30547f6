"""What sets each component of a mixture apart."""

import numpy as np
import pandas as pd

from .._model.marginals import state_marginals
from .distribution import Distribution


def state_shares(joint: Distribution) -> np.ndarray:
    """(K, readable states): the probability of each state in each component."""
    bin_of_state = joint.readable_states[2]
    of_states = state_marginals(joint.mixture)[:, : len(bin_of_state)]
    return np.array([np.bincount(bin_of_state, of_component) for of_component in of_states])


def profiles(joint: Distribution) -> pd.DataFrame:
    """Each state's probability in each component and overall, the largest differences first."""
    return ranked_states(joint).reset_index(drop=True)


def ranked_states(joint: Distribution) -> pd.DataFrame:
    """The profiles, indexed by each row's position in the flattened `state_shares`."""
    (names, states, _), marginals = joint.readable_states, state_shares(joint)
    overall = joint.mixture.weights @ marginals
    component, state = np.indices(marginals.shape).reshape(2, -1)
    differences = (marginals - overall).ravel().round(12)
    order = np.lexsort((-differences, -abs(differences), component))
    component, state = component[order], state[order]
    columns = {
        "component": component,
        "variable": pd.Series(names[state], dtype=object),
        "state": pd.Series(states[state], dtype=object),
        "probability": marginals[component, state],
        "overall": overall[state],
    }
    return pd.DataFrame(columns).set_index(order)
