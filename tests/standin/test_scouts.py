"""A scout builds what a kernel's own driver is about to need, and launches nothing."""

from unittest import mock

import torch
import triton
import triton.language as tl
from harness import Case, tritons
from triton.runtime.jit import JITFunction


@triton.jit
def write_block(out_ptr, size, BLOCK: tl.constexpr):
    tl.store(out_ptr, BLOCK)


class Scouts(Case):
    def setUp(self):
        super().setUp()
        mock.patch.object(JITFunction, "run", JITFunction.run).start()
        mock.patch.object(tritons.state, "given_winners", None).start()
        mock.patch.object(tritons.state, "tuners", set()).start()
        configurations = [triton.Config({"BLOCK": size}) for size in (16, 32, 64)]
        self.tuner = triton.autotune(configurations, key=["size"])(write_block)

    def launch(self, size):
        with self.clean():
            out = torch.zeros(1, device="cuda")
            self.tuner[(1,)](out, size)
        return out.item(), self.tuner.best_config.kwargs["BLOCK"]

    def test_a_scout_builds_the_configuration_that_won_elsewhere_and_writes_nothing(self):
        self.tuner.cache[("the stated size",)] = self.tuner.configs[2]
        tritons.state.tuners.add(self.tuner)
        winners = tritons.list_winners()
        tritons.take_turn(0)
        self.assertEqual(self.launch(3), (64, 64))

        del self.tuner.tuned
        tritons.scout([])
        self.assertEqual(self.launch(3), (0, 16))
        tritons.scout(winners)
        self.assertEqual(self.launch(3), (0, 64))

    def test_an_autotuner_does_not_take_the_winner_of_another_with_the_same_name(self):
        other = triton.autotune(self.tuner.configs, key=["size"])(write_block)
        other.cache[("the stated size",)] = other.configs[2]
        tritons.state.tuners.add(other)
        tritons.take_turn(0)
        self.assertEqual(self.launch(3), (16, 16))
