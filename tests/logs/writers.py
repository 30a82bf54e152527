"""One small recording in each format: `speed` every half second, and `gear` every second."""

import json
import struct

import numpy as np
import pytest

FAST, SPEED = np.array([0, 0.5, 1, 1.5, 2]), np.array([1.5, 2.5, 9.25, 3, 4])
SLOW, GEAR = np.array([0.0, 1, 2]), np.array([1, 2, 3], np.int32)
EPOCH = 1_700_000_000 * 10**9


def mdf(path, *groups, version="4.10", start=None, compression=0):
    asammdf = pytest.importorskip("asammdf")
    plain = (
        [asammdf.Signal(SPEED, FAST, name="car.speed", unit="m/s")],
        [asammdf.Signal(GEAR, SLOW, name="box.gear")],
    )
    with asammdf.MDF(version=version) as file:
        for group in groups or plain:
            file.append(group)
        if start:
            file.header.start_time = start
        file.save(path, compression=compression).rename(path)
    return path


def ulog(path, gear=b"int32_t gear", stamp=b"timestamp"):
    pytest.importorskip("pyulog")  # which can only copy a log

    def message(kind, content):
        return struct.pack("<Hc", len(content), kind) + content

    data = b"ULog\x01\x12\x35\x01" + bytes(8)
    data += message(b"F", b"car:uint64_t timestamp;float speed;") + message(
        b"F", b"box:uint64_t %s;%s;" % (stamp, gear)
    )
    for number, (instance, topic) in enumerate([(0, b"car"), (0, b"box"), (1, b"car")]):
        data += message(b"A", struct.pack("<BH", instance, number) + topic)
    for number, code, time, values in [(2, "f", FAST, -SPEED), (1, "i", SLOW, GEAR), (0, "f", FAST, SPEED)]:
        for stamp, value in zip(time, values, strict=True):
            data += message(b"D", struct.pack(f"<HQ{code}", number, round(stamp * 1e6), value))
    path.write_bytes(data)
    return path


def messages():
    rows = [
        (time, "/car", {"speed": float(speed), "wheels": [speed, 0], "mode": "run"})
        for time, speed in zip(FAST, SPEED, strict=True)
    ]
    rows += [(time, "/box", {"gear": int(gear)}) for time, gear in zip(SLOW, GEAR, strict=True)]
    return sorted(((EPOCH + round(time * 1e9), *rest) for time, *rest in rows), key=lambda row: row[0])


def bag(path, storage="SQLITE3", rows=None, speed="float64"):
    pytest.importorskip("rosbags")
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store, is_ros1 = get_typestore(Stores.EMPTY), path.suffix == ".bag"
    for name, text in {
        "car": f"int8 TOP=9\n{speed} speed\nfloat64[] wheels\nstring mode",
        "box": "int32 gear",
    }.items():
        store.register(get_types_from_msg(text, f"own/msg/{name.title()}"))
    plugin = rosbag2.StoragePlugin[storage]
    with (
        rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=9, storage_plugin=plugin) as writer
    ):
        topics = {
            t: writer.add_connection(t, f"own/msg{t.title()}", typestore=store) for t in ("/car", "/box")
        }
        for stamp, topic, fields in rows or messages():
            kind = topics[topic].msgtype
            content = store.types[kind](
                **{k: np.array(v) if isinstance(v, list) else v for k, v in fields.items()}
            )
            writer.write(
                topics[topic],
                stamp,
                (store.serialize_ros1 if is_ros1 else store.serialize_cdr)(content, kind),
            )
    return path


def json_mcap(path, rows=None):
    writer = pytest.importorskip("mcap.writer").Writer(str(path))
    writer.start()
    channels = {topic: writer.register_channel(topic, "json", 0) for topic in ("/car", "/box")}
    writer.add_message(writer.register_channel("/camera", "protobuf", 0), EPOCH, b"\1", EPOCH)
    for stamp, topic, fields in rows or messages():
        writer.add_message(channels[topic], stamp, json.dumps(fields).encode(), stamp)
    writer.finish()
    return path


def mat(path, variables=None):
    from scipy.io import savemat

    plain = {"car": {"time": FAST, "speed": SPEED}, "box": {"time": SLOW, "gear": GEAR}}
    savemat(path, variables or plain, do_compression=True)
    return path


def mat_hdf5(path):
    with pytest.importorskip("h5py").File(path, "w", userblock_size=512) as file:
        for name, values in {
            "car/time": FAST,
            "car/speed": SPEED,
            "box/time": SLOW,
            "box/gear": GEAR,
        }.items():
            kind = "double" if values.dtype == float else "int32"
            file.create_dataset(name, data=values[None]).attrs["MATLAB_class"] = np.bytes_(kind)
            file[name].parent.attrs["MATLAB_class"] = np.bytes_("struct")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return path


def modelica(path, gear="[:#(type=Integer)]"):
    from scipy.io import savemat

    def letters(*rows):
        return np.array([list(row.ljust(40)) for row in rows])

    variables = {
        "Aclass": letters("Atrajectory", "1.1", "", "binTrans"),
        "name": letters("time", "v", "back", "gear", "mass").T.copy(),
        "description": letters("[s]", "Speed [m/s|km/h]", "", gear, "[kg]").T.copy(),
        "dataInfo": np.array(
            [[0, 1, 0, -1], [2, 2, 0, -1], [2, -2, 0, -1], [2, 3, 0, -1], [1, 2, 0, 0]], "i4"
        ).T,
        "data_1": np.array([[0.0, 4], [7, 7]]),
        "data_2": np.array([[0.0, 4], [0, 8], [0, 8]]),
    }
    savemat(path, variables, format="4")
    return path


def spice(path, binary=True, runs=1):
    data = b""
    for run in range(1, runs + 1):
        head = "Title: rc\nDate: today\nPlotname: Transient Analysis\nFlags: real\nNo. Variables: 2\n"
        head += "No. Points: 5  \nVariables:\n\t0\ttime\ttime\n\t1\tv(out)\tvoltage\n"
        rows = np.c_[FAST, run * SPEED]
        text = "".join(f"{k}\t\t{time}\n\t{value}\n" for k, (time, value) in enumerate(rows))
        data += head.encode() + (b"Binary:\n" + rows.tobytes() if binary else f"Values:\n{text}".encode())
    path.write_bytes(data)
    return path


WRITERS = {
    "a.mf4": mdf,
    "packed.mf4": lambda path: mdf(path, compression=2),
    "a.mdf": lambda path: mdf(path, version="3.30"),
    "a.ulg": ulog,
    "a.bag": bag,
    "sqlite": bag,
    "mcaps": lambda path: bag(path, "MCAP"),
    "a.db3": lambda path: next(bag(path.with_suffix("")).glob("*.db3")),
    "ros.mcap": lambda path: next(bag(path.with_suffix(""), "MCAP").glob("*.mcap")),
    "json.mcap": json_mcap,
    "a.mat": mat,
    "hdf5.mat": mat_hdf5,
}
