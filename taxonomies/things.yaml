# For finding things by their look. After a change of `kinds`, run configs/things/fit.py, which embeds the words.
version: 1

# Trained classes that the network knows mostly from the simulator. The picture has a say about them.
unchecked: [dirt road, railway, sand, gravel, rock, palm tree, crop, greenhouse, pier, tank, truck, bus, train, boat, aircraft,
  crane, container, parasol]

# What can be seen from above, by kind of shape, with the usual side in metres of a square of its area. Model-written.
# A word that is looked for must stand out from these, and takes its shape and size from those that it is most like.
kinds:
  ground: {road: 30, asphalt road: 30, street: 25, motorway: 60, dirt road: 20, alley: 10, road junction: 20, roundabout: 28,
    traffic island: 5, cycle lane: 10, bus lane: 15, zebra crossing: 6, road marking: 2, road arrow: 2, hatched road markings: 7,
    speed bump: 3, pothole: 1, manhole cover: 1, kerb: 3, sidewalk: 10, footpath: 10, dirt path: 10, cobbled street: 18,
    car park: 40, parking bay: 4, driveway: 7, plaza: 30, courtyard: 15, patio: 6, concrete pavement: 18, brick paving: 18,
    wooden deck: 6, stairs: 5, ramp: 6, railway: 45, tram tracks: 25, railway platform: 25, runway: 120, airport apron: 100,
    helipad: 18, race track: 60, tennis court: 24, basketball court: 22, volleyball court: 16, padel court: 14,
    football pitch: 65, futsal court: 26, rugby pitch: 80, american football field: 70, baseball field: 65, cricket ground: 100,
    hockey pitch: 65, running track: 60, golf course: 120, putting green: 24, sand bunker: 11, mini golf: 25, skate park: 25,
    playground: 20, sandpit: 6, riding arena: 35, lawn: 25, grass: 30, dry grass: 35, meadow: 60, artificial turf: 25,
    weeds: 15, garden: 15, flower bed: 5, park: 60, bare soil: 25, mud: 18, gravel: 20, sand: 30, beach: 70, sand dune: 40,
    rock: 12, cliff: 30, riverbank: 25, ploughed field: 55, stubble field: 80, vacant lot: 30, construction site: 45,
    excavation pit: 20, quarry: 80, landslide: 40, ditch: 10, embankment: 30, cemetery: 50, snow: 40, shadow: 10, burnt ground: 40}
  heap: {pile of sand: 9, pile of gravel: 9, mound of earth: 11, stockpile: 18, coal heap: 25, rubble: 9, rubbish dump: 14,
    scrapyard: 30, log pile: 8, stacked pallets: 8, building materials: 7, stack of pipes: 8, hay bale: 2, boulder: 3,
    rock armour: 20}
  water: {water: 40, river: 60, stream: 15, canal: 40, lake: 90, pond: 25, sea: 150, breaking waves: 50, swimming pool: 8,
    fountain: 6, puddle: 3, flood water: 50, algae: 20, fish farm: 35, sewage basin: 22, salt pan: 60}
  plant: {tree: 8, tree canopy: 25, forest: 70, conifer: 6, palm tree: 6, dead tree: 6, flowering tree: 7, autumn tree: 8,
    eucalyptus: 10, bamboo: 10, banana plants: 10, mangrove: 50, orchard: 60, olive grove: 60, plantation: 80, shrub: 3,
    scrubland: 40, hedge: 6, reeds: 25, marsh: 60, vineyard: 65, crop field: 70, maize field: 60, wheat field: 80,
    rice paddy: 45, vegetable garden: 14, plant nursery: 30}
  building: {building: 20, house: 12, roof: 14, flat roof: 20, pitched roof: 13, tiled roof: 13, metal roof: 16, rusty roof: 11,
    slate roof: 12, shingle roof: 13, thatched roof: 8, concrete roof: 16, asbestos roof: 16, glass roof: 12, green roof: 16,
    white roof: 18, grey roof: 16, dark roof: 16, red roof: 13, blue roof: 13, damaged roof: 10, roof terrace: 8, dome: 13,
    apartment block: 26, office building: 32, skyscraper: 35, warehouse: 45, factory: 55, hangar: 40, shopping mall: 80,
    school: 40, church: 24, mosque: 24, temple: 20, castle: 35, tower: 7, barn: 18, garden shed: 3, garage: 6, shack: 5,
    mobile home: 8, ruin: 11, unfinished building: 14, multi-storey car park: 55, petrol station: 18, stadium: 130,
    grandstand: 28, greenhouse: 18, carport: 8, covered walkway: 10, awning: 4, gazebo: 4, pergola: 5, marquee: 13,
    solar panel: 8, solar water heater: 2, skylight: 2, chimney: 1, dormer: 2, air conditioner: 2, satellite dish: 2,
    rooftop water tank: 2, tarpaulin: 4, balcony: 2, facade: 5}
  structure: {storage tank: 13, silo: 7, water tower: 9, cooling tower: 25, pipeline: 12, industrial plant: 40, conveyor belt: 12,
    electrical substation: 28, transformer: 4, pylon: 7, wind turbine: 14, antenna mast: 4, solar farm: 60, bridge: 25,
    footbridge: 11, pier: 15, dam: 40, wall: 4, fence: 3, scaffolding: 8, monument: 5, statue: 2, lighthouse: 6, crane: 11,
    bus shelter: 3, billboard: 3, water slide: 8}
  object: {car: 3, parked cars: 8, van: 3, pickup truck: 3, taxi: 3, lorry: 6, tanker lorry: 6, trailer: 5, bus: 6, caravan: 4,
    tractor: 3, excavator: 5, bulldozer: 4, forklift: 2, motorcycle: 1, bicycle: 1, train: 14, boat: 5, ship: 30, kayak: 2,
    aeroplane: 18, helicopter: 6, shipping container: 6, skip: 3, rubbish bin: 1, bench: 1, picnic table: 2, parasol: 3, tent: 4,
    market stall: 3, sun lounger: 1, trampoline: 3, bouncy castle: 6, goalpost: 2, street light: 1, gravestone: 1, person: 1, cattle: 2}
