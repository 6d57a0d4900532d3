tables:
  ports:
    file: ports.csv
    mode: static
  seasons:
    file: seasons.csv
    mode: append
    cursor: INCR_ID
    comment: "#"
    gates: [ready]
  catches:
    file: catches.csv
    mode: append
    cursor: INCR_ID
    comment: "#"
    gates: [ready]
  ready:
    file: ready.csv
    cursor: INCR_ID

cubes:
  landings:
    from: catches
    dimensions:
      time: {from: seasons, join: [SEASON], levels: [SEASON]}
      place: {from: ports, join: [PORT], levels: [COAST, PORT]}
    measures:
      tonnes: sum(TONNES)
