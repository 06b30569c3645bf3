from setuptools import find_packages, setup

NAME = "sim_bridge"

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(),
    package_data={NAME: ["**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            "bridge = sim_bridge.node:main",
            "rehearsal = sim_bridge.rehearsal.node:main",
        ]
    },
)
