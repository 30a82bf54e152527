"""Build sled.fmu from sled.c: python build.py [2|3]. A modelling tool's export does this for you."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import fmpy

OUTPUT, COUNTER = 'causality="output"', 'causality="output" variability="discrete"'
# In the order of sled.c's value references, from 1: name, type, role and details.
VARIABLES = [
    ("body.x[1]", "Real", 'initial="exact"', 'unit="m" start="0"'),
    ("der(body.x[1])", "Real", "", 'derivative="1"'),
    ("body.v[1]", "Real", 'initial="exact"', 'unit="m/s" start="0"'),
    ("der(body.v[1])", "Real", "", 'derivative="3"'),
    ("force", "Real", 'causality="input"', 'unit="N" start="0" min="-2" max="4"'),
    ("brake", "Boolean", 'causality="input" variability="discrete"', 'start="false"'),
    ("mode", "Enumeration", 'causality="input" variability="discrete"', 'declaredType="Mode" start="1"'),
    ("mass", "Real", 'causality="parameter" variability="fixed"', 'unit="kg" start="2"'),
    ("thrust", "Real", OUTPUT, 'unit="N"'),
    ("laps", "Integer", COUNTER, ""),
    ("ticks", "Integer", COUNTER, ""),
]
ITEMS = '<Item name="eco" value="1"/><Item name="sport" value="2"/>'
OUTPUTS, DERIVATIVES = (9, 10, 11), (2, 4)


def description(version):
    rows = [(f'name="{name}" valueReference="{i}"', *rest) for i, (name, *rest) in enumerate(VARIABLES, 1)]
    if version == 2:
        header = 'guid="sled" numberOfEventIndicators="1"'
        mode = f'<SimpleType name="Mode"><Enumeration>{ITEMS}</Enumeration></SimpleType>'
        variables = [
            f"<ScalarVariable {n} {role}><{kind} {more}/></ScalarVariable>" for n, kind, role, more in rows
        ]
        structure = [
            f"<{group}>" + "".join(f'<Unknown index="{i}"/>' for i in members) + f"</{group}>"
            for group, members in (("Outputs", OUTPUTS), ("Derivatives", DERIVATIVES))
        ]
    else:
        header, kinds = 'instantiationToken="sled"', {"Real": "Float64", "Integer": "Int32"}
        mode = f'<EnumerationType name="Mode">{ITEMS}</EnumerationType>'
        variables = [f"<{kinds.get(kind, kind)} {n} {role} {more}/>" for n, kind, role, more in rows]
        variables.append('<Float64 name="time" valueReference="0" causality="independent"/>')
        structure = [f'<Output valueReference="{i}"/>' for i in OUTPUTS]
        structure += [f'<ContinuousStateDerivative valueReference="{i}"/>' for i in DERIVATIVES]
    saves = 'canGetAndSetFMUstate="true"' if version == 2 else 'canGetAndSetFMUState="true"'
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="{version}.0" modelName="sled" variableNamingConvention="structured" {header}>
  <ModelExchange modelIdentifier="sled" {saves}/>
  <CoSimulation modelIdentifier="sled" canHandleVariableCommunicationStepSize="true" {saves}/>
  <UnitDefinitions>{"".join(f'<Unit name="{unit}"/>' for unit in ("m", "m/s", "N", "kg"))}</UnitDefinitions>
  <TypeDefinitions>{mode}</TypeDefinitions>
  <DefaultExperiment startTime="0" stopTime="10" stepSize="0.05"/>
  <ModelVariables>{"".join(variables)}</ModelVariables>
  <ModelStructure>{"".join(structure)}</ModelStructure>
</fmiModelDescription>"""


def build(path, version=3):
    source, headers = Path(__file__).with_name("sled.c"), Path(fmpy.__file__).with_name("c-code")
    platform = fmpy.platform if version == 2 else fmpy.platform_tuple
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path, "w") as fmu:
        library = Path(folder, f"sled{fmpy.sharedLibraryExtension}")
        options = ["-shared", "-fPIC", f"-DFMI={version}", "-I", headers, "-o", library]
        subprocess.run(["cc", *options, source], check=True)
        fmu.write(library, f"binaries/{platform}/{library.name}")
        fmu.writestr("modelDescription.xml", description(version))
    return path


if __name__ == "__main__":
    print(build("sled.fmu", *map(int, sys.argv[1:])))
