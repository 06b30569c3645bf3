from pathlib import Path

from setuptools import find_packages, setup

NAME = "roboretry"

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(),
    package_data={NAME: ["**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *(
            (f"share/{NAME}/{file.parent}", [str(file)])
            for pattern in ("launch/*.launch.py", "config/*.*", "config/robots/*")
            for file in Path().glob(pattern)
        ),
    ],
    entry_points={
        "console_scripts": [
            "assisted_policy = roboretry.assist.node:main",
            "manager = roboretry.manager.node:main",
            "operator = roboretry.console.node:main",
            "play = roboretry.replay.node:main",
            "run_task = roboretry.manager.run_task:main",
            "roboretry = roboretry.__main__:main",
        ]
    },
)
