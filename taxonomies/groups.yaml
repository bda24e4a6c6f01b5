# Words for several classes at once. Each is read in the model's own taxonomy, as far as that has the classes.
# A name or synonym of the taxonomy comes before these. The synonyms are model-written.
version: 1
groups:
  impervious surface:
    covers: [road, sidewalk, parking lot, paved yard, stairs, building, bridge, pier, tank, bus shelter]
    but: [dirt road]
    synonyms: [impervious, impervious area, impervious cover, impervious ground, impervious land, imperviousness,
      impermeable, impermeable surface, impermeable area, sealed, sealed surface, sealed area, sealed ground, sealed land,
      sealed soil, soil sealing, surface sealing, artificial surface]
  pervious surface:
    covers: [grass, bare soil, dirt road, vegetation]
    synonyms: [pervious, pervious area, pervious cover, pervious ground, permeable, permeable surface, permeable area,
      permeable ground, unsealed, unsealed surface, unsealed area, unsealed ground, unpaved surface, unpaved area, soft surface]
  green space:
    covers: [vegetation, grass]
    synonyms: [greenspace, green area, green cover, green surface, urban green, urban green space, urban greenery,
      green infrastructure, vegetated area, vegetated surface, vegetated land, planted area]
  hard landscaping:
    covers: [road, sidewalk, parking lot, paved yard, stairs]
    but: [dirt road, rooftop parking]
    synonyms: [hard landscape, hardscape, hardscaping, hard surface, hard surfacing, paved, paved surface, paved area,
      paved ground, paving]
  soft landscaping:
    covers: [vegetation, grass, bare soil]
    but: [crop, gravel, sand]
    synonyms: [soft landscape, softscape, softscaping]
  woody vegetation:
    covers: [tree, shrub, hedge]
    synonyms: [woody plant, woody cover]
  traffic area:
    covers: [road, sidewalk, parking lot, railway, bridge]
    synonyms: [transport infrastructure, transportation infrastructure, transport network, traffic infrastructure,
      traffic surface, transport surface]
  power infrastructure:
    covers: [wire, pylon, pole]
    synonyms: [power grid, electricity grid, power network, electricity network, electrical infrastructure,
      utility infrastructure, overhead utility]
  two-wheeler:
    covers: [bike, motorcycle]
    synonyms: [two-wheeled vehicle]
  road vehicle:
    covers: [car, truck, bus, motorcycle]
    synonyms: [motor vehicle]
  natural water:
    covers: [water]
    but: [swimming pool]
    synonyms: [natural water body]
