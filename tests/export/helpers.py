import laspy
import numpy as np
import pyogrio
import pyproj
import pytest
import shapely
from laspy.vlrs.vlrlist import VLRList

from cityseg_cli.clouds.opening import open_cloud
from cityseg_cli.clouds.points import Labelling

LEGEND = ("roof", "solar panel", "car", "ground")
UTM, ORIGIN = "EPSG:32610", np.array([493_990.0, 4_877_980.0, 100.0])
TILT, CARS = 30, 6


def ground_level(x, y):
    return 0.04 * x + 0.02 * y


def town(seed=0, density=30):
    """On a slope: a roof of 20 x 10 m whose larger face looks south, panels right across that, and touching cars."""
    x, y = np.random.default_rng(seed).uniform(0, (60, 40), (60 * 40 * density, 2)).T
    z, labels = ground_level(x, y), np.full(len(x), 4)
    roof = (abs(x - 20) < 10) & (abs(y - 15) < 5)
    z[roof], labels[roof] = 10 - np.tan(np.radians(TILT)) * abs(y[roof] - 17), 1
    panels = roof & (abs(x - 20) < 3) & (y < 16)
    z[panels], labels[panels] = z[panels] + 0.1, 2
    cars = (abs(y - 30) < 2.2) & (x > 10) & (x < 10 + 2 * CARS)
    cabins = (abs((x - 10) % 2 - 1) < 0.65) & (abs(y - 30) < 1.2)
    z[cars], labels[cars] = z[cars] + np.where(cabins, 1.5, 0.9)[cars], 3
    return np.column_stack([x, y, z]), labels


def label(source, path, labels, legend=LEGEND):
    confidence = np.where(labels == 2, 0.6, 0.9).astype(np.float32)
    labelling = Labelling(legend, labels.astype(np.uint16), confidence, (None,) * (len(legend) + 1))
    open_cloud(source).write(path, labelling)
    return path


def write(path, xyz, labels, legend=LEGEND, crs=UTM, z_unit=1.0, records=(), scale=0.001):
    """The points are metres from ORIGIN, and are written in `crs`, or as they are if that is None."""
    xyz = xyz + ORIGIN
    header = laspy.LasHeader(version="1.4", point_format=7)
    header.scales = np.full(3, scale)
    if crs:
        target = pyproj.CRS(crs)
        to_file = pyproj.Transformer.from_crs(UTM, target.to_2d(), always_xy=True)
        xyz = np.column_stack([*to_file.transform(xyz[:, 0], xyz[:, 1]), xyz[:, 2] / z_unit])
        header.add_crs(target)
        header.scales[:2] = 1e-8 if target.is_geographic else scale
    header.offsets = np.floor(np.median(xyz, axis=0))
    header.add_extra_dim(laspy.ExtraBytesParams("row", "u4"))
    header.vlrs.extend(records)
    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(xyz), header=header))
    las.x, las.y, las.z = xyz.T
    las.row, las.gps_time, las.evlrs = np.arange(len(xyz)), np.arange(len(xyz)) / 7, VLRList(records)
    path.parent.mkdir(exist_ok=True)
    las.write(source := path.with_name(f"raw-{path.name}"))
    return label(source, path, labels, legend)


def objects(path):
    meta, _, outlines, columns = pyogrio.raw.read(path, layer=0)
    found = {}
    for outline, *values in zip(shapely.from_wkb(outlines), *columns, strict=True):
        assert outline.is_valid and outline.exterior.is_ccw
        found.setdefault(values[0], []).append({"outline": outline, **dict(zip(meta["fields"], values, strict=True))})
    return found


def check_town(found, turned=0.0):
    [roof], [panels] = found["roof"], found["solar panel"]
    assert roof["area_m2"] == pytest.approx(200, rel=0.03) and not roof["outline"].interiors
    assert roof["height_m"] == pytest.approx(10 - ground_level(20, 15), abs=0.15)
    assert panels["area_m2"] == pytest.approx(36, rel=0.06)
    assert (roof["confidence"], panels["confidence"]) == (0.9, 0.6)
    for each in (roof, panels):
        assert (each["tilt_deg"], each["azimuth_deg"]) == pytest.approx((TILT, 180 + turned), abs=1)
        assert each["surface_m2"] == pytest.approx(each["area_m2"] / np.cos(np.radians(TILT)), rel=0.02)
    assert [car["area_m2"] for car in found["car"]] == pytest.approx([8.8] * CARS, abs=1.5)
    assert [car["height_m"] for car in found["car"]] == pytest.approx([1.5] * CARS, abs=0.25)
    assert np.isnan(found["car"][0]["tilt_deg"])
