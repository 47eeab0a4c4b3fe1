try:
    import triton
    import triton.language as tl
except ImportError:
    triton = None
    tl = object()

WIDTH = 48


def jit(function=None, **options):
    return triton.jit(function, **options)


def registered(kernel):
    kernel.is_registered = True
    return kernel


def with_size(kernel):
    run = kernel.run
    kernel.run = lambda *arguments, **options: run(*arguments, n=64, **options)
    return kernel


def wide_configs():
    configs = []
    for width in (64, 128):
        configs.append(triton.Config({"BLOCK": width}))
    return configs


MISNAMED_CONFIGS = [triton.Config({"BLOKC": 64})]
