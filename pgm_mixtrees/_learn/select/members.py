"""The members of an ensemble: the mixtures that it averages, each fitted to all the rows."""

from dataclasses import replace

import numpy as np

from ..._model.mixture import Mixture

LEAST_WEIGHT = 1e-30  # of a component, so that one that has died out keeps its place


def members_of(ensemble: Mixture) -> list[Mixture]:
    """The members, each with weights that sum to 1."""
    owners, members = ensemble.member_of, []
    for number in np.unique(owners):
        member = ensemble.select(np.flatnonzero(owners == number))
        weights = np.maximum(member.weights, LEAST_WEIGHT)
        members.append(replace(member, weights=weights / weights.sum(), members=None))
    return members


def with_members(ensemble: Mixture, members: list[Mixture]) -> Mixture:
    """The ensemble with other members, in the same weights and order of components."""
    owners = ensemble.member_of
    places = np.argsort(np.argsort(owners, kind="stable"))
    weights = np.bincount(owners, ensemble.weights)[np.unique(owners)]
    found = Mixture.ensemble(members, weights / weights.sum()).select(places)
    return replace(found, weights=np.maximum(found.weights, LEAST_WEIGHT))
