"""Regions' threads reach a network's first use together."""

import time
from concurrent.futures import ThreadPoolExecutor

import torch

from cityseg_cli.network.loading import blank, once


def slow_network(*_):
    network = torch.nn.Linear(4, 4)
    time.sleep(0.02)
    return network


def test_threads_share_one_copy():
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(once(slow_network), [torch.device("cpu")] * 4))) == 1


def test_threads_leave_the_callers_random_numbers_as_they_were():
    before = torch.get_rng_state()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(blank, [slow_network] * 4))
    assert torch.equal(torch.get_rng_state(), before)
