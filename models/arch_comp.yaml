# How ARCH-COMP's validator knows each built-in requirement. docs/reproducing.md gives the sources.
# `inputs` are the columns after time. A number among `parameters` is one that the port holds fixed.
# The ports have the originals' units. `free` lists the model's settings that leave it the same benchmark.
- system: AT
  inputs: [throttle, brake]
  properties: {at1: AT1, at2: AT2, at51: AT51, at52: AT52, at53: AT53, at54: AT54,
               at6a: AT6a, at6b: AT6b, at6c: AT6c, at6abc: AT6abc}
- system: CC
  inputs: [throttle, brake]
  properties: {cc1: CC1, cc2: CC2, cc3: CC3, cc4: CC4, cc5: CC5, ccx: CCx}
- system: NN
  inputs: [ref]
  properties: {nn: (NN 0.005 0.03), nnb: (NN 0.005 0.04), nnx: NNx}
- system: SC
  inputs: [steam]
  properties: {sc: SCa}
- system: AFC_normal
  inputs: [throttle, engine]
  free: [held]
  properties: {afc27: (AFC27 0.008), afc29: (AFC29 0.007)}
- system: AFC_power
  inputs: [throttle, engine]
  free: [held]
  properties: {afc33: (AFC33 0.007)}
- system: F16
  parameters: [2338, 540, roll, pitch, yaw]  # altitude in ft, airspeed in ft/s
  properties: {f16: F16a}
- system: PM
  inputs: [lrl]
  properties: {pm: PMa}
