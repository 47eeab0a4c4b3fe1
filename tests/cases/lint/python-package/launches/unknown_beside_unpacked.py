from ops import fill


def run(x, options):
    fill[(1,)](x, count=64, **options)
