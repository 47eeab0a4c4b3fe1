from ops import fill


def run(x, config):
    fill[(1,)](x, **config)
