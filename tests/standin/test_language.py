"""Kernels give on the stand-in what they give on a GPU."""

import unittest

import torch
import triton
import triton.language as tl
from harness import VERSION, Case, standin
from torch.testing import assert_close
from triton.language.extra import libdevice


@triton.jit
def affine(scale, shift, next_scale, next_shift):
    return scale * next_scale, shift * next_scale + next_shift


class Language(Case):
    def test_programs_take_their_own_paths(self) -> None:
        @triton.jit
        def kernel(out, skipped):
            program = tl.program_id(0)
            if program == skipped:
                return
            total = 0.0
            for index in range(program):
                if index % 2 == 0:
                    total += index.to(tl.float32)
            halvings = 0
            rest = program
            while rest > 0:
                rest //= 2
                halvings += 1
            tl.store(out + program, total + 100 * halvings)

        out = torch.full((9,), -1.0)
        with self.clean():
            kernel[(9,)](out, 5)
        self.assertEqual(out.tolist(), [0, 100, 200, 202, 302, -1, 306, 312, 412])

    def test_integers_divide_towards_zero_and_unsigned_ones_have_no_sign(self) -> None:
        @triton.jit
        def kernel(x, out):
            value = tl.load(x)
            bits = value.to(tl.uint32, bitcast=True)
            tl.store(out, value // 2)
            tl.store(out + 1, value % 4)
            tl.store(out + 2, bits >> 28)
            tl.store(out + 3, bits // 3)
            tl.store(out + 4, bits > 5)

        out = torch.zeros(5, dtype=torch.int64)
        with self.clean():
            kernel[(1,)](torch.tensor([-7], dtype=torch.int32), out)
        self.assertEqual(out.tolist(), [-3, -3, 15, (2**32 - 7) // 3, 1])

    def test_narrow_floats_round_at_each_step_and_eight_bits_saturate(self) -> None:
        @triton.jit
        def kernel(x, out, narrow):
            offsets = tl.arange(0, 64)
            value = tl.load(x + offsets)
            tl.store(out + offsets, (value * value + value).to(tl.float32))
            tl.store(narrow + offsets, value.to(tl.float32).to(tl.float8e4nv))

        x = torch.linspace(-600, 600, 64).half()
        out = torch.empty(64)
        narrow = torch.empty(64, dtype=torch.float8_e4m3fn)
        with self.clean():
            kernel[(1,)](x, out, narrow)
        assert_close(out, (x * x + x).float(), rtol=0, atol=0)
        assert_close(narrow.float(), x.clamp(-448, 448).to(narrow.dtype).float(), rtol=0, atol=0)

    def test_a_product_has_the_precision_of_its_inputs(self) -> None:
        @triton.jit
        def kernel(x, out, PRECISION: tl.constexpr):
            offsets = 16 * tl.arange(0, 16)[:, None] + tl.arange(0, 16)
            block = tl.load(x + offsets, mask=offsets < 12 * 16, other=0)
            tl.store(out + offsets, tl.dot(tl.trans(block), block, input_precision=PRECISION))

        x = torch.full((12, 16), 1 + 2**-12)
        out = torch.empty(16, 16)
        for given, precision, wanted in [(x, "tf32", 12), (x, "ieee", 12 + 24 / 4096), ((3 * x).bfloat16(), None, 108)]:
            with self.subTest(precision), self.clean():
                kernel[(1,)](given, out, precision)
                assert_close(out, torch.full_like(out, wanted))

    def test_reductions_and_scans_keep_their_order(self) -> None:
        @triton.jit
        def kernel(x, first, scanned):
            offsets = 8 * tl.program_id(0) + tl.arange(0, 8)
            row = tl.load(x + offsets)
            tl.store(first + tl.program_id(0), tl.argmax(row, 0))
            _, totals = tl.associative_scan((tl.full((8,), 2.0, tl.float32), row), 0, affine)
            tl.store(scanned + offsets, totals)

        x = torch.tensor([[0.0, 1, 0, 1, 1, 0, 0, 1], [1, 0, 0, 0, 0, 0, 3, 3]])
        first = torch.empty(2, dtype=torch.int32)
        scanned = torch.empty_like(x)
        with self.clean():
            kernel[(2,)](x, first, scanned)
        self.assertEqual(first.tolist(), [1, 6])
        self.assertEqual(scanned.tolist(), [[0, 1, 2, 5, 11, 22, 44, 89], [1, 2, 4, 8, 16, 32, 67, 137]])

    def test_library_functions_and_simple_assembly_run(self) -> None:
        @triton.jit
        def kernel(x, out):
            offsets = tl.arange(0, 8)
            value = tl.load(x + offsets)
            fast = tl.inline_asm_elementwise("tanh.approx.f32 $0, $1;", "=f,f", [value], tl.float32, True, 1)
            tl.store(out + offsets, libdevice.erf(value) + libdevice.round(value) + libdevice.pow(value, 2.0) + fast)

        x = torch.arange(8) + 0.5
        out = torch.empty(8)
        with self.clean():
            kernel[(1,)](x, out)
        assert_close(out, x.erf() + x.ceil() + x**2 + x.tanh())

    @unittest.skipIf(VERSION < (3, 4), "overlapping launches came later")
    def test_launches_that_may_overlap_run_in_turn(self) -> None:
        from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

        @triton.jit
        def kernel(x):
            gdc_launch_dependents()
            gdc_wait()
            tl.store(x, 2 * tl.load(x))

        x = torch.ones(1)
        with self.clean():
            kernel[(1,)](x)
            kernel[(1,)](x, launch_pdl=True)
        self.assertEqual(x.item(), 4)

    def test_what_cannot_be_run_is_a_gap(self) -> None:
        @triton.jit
        def kernel(out):
            tl.store(out, tl.inline_asm_elementwise("mov.u32 $0, %smid;", "=r", [], tl.int32, True, 1))

        with self.assertRaises(standin.Stop), standin.running():
            kernel[(1,)](torch.empty(1))
        report = standin.take_report()
        self.assertIn("inline assembly", report.gap)
        self.assertIsNone(report.violation)

    @unittest.skipIf(VERSION < (3, 4), "tuples and descriptors came later")
    def test_tuples_and_descriptors(self) -> None:
        from triton.tools.tensor_descriptor import TensorDescriptor

        @triton.jit
        def kernel(source, pair):
            target = tl.make_tensor_descriptor(pair[0], [6, 8], [8, 1], [8, 8])
            target.store([0, 0], source.load([2, 0]) * pair[1])

        x = torch.randn(6, 8)
        out = torch.empty(6, 8)
        with self.clean():
            triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
            kernel[(1,)](TensorDescriptor.from_tensor(x, [8, 8]), (out, 3.0))
        assert_close(out, torch.cat([3 * x[2:], torch.zeros(2, 8)]))
