"""A warm start of an image on bubblewrap, beside Docker."""

import os

from support import IMAGE, need_runtime


def bench_start_of_an_image_on_bubblewrap(box, compare):
    need_runtime("docker")
    user = f"--user={os.getuid()}:{os.getgid()}"
    compare("Start and exit, an image on bwrap --offline",
            ours=lambda: box.launch("--image", IMAGE, "--offline", "--exec", "true"),
            beside={"docker run": lambda: box.host("docker", "run", "--rm", user, IMAGE, "true")},
            at_most=0.1)
