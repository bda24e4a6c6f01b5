# The tree of classes. The five at the top are the base classes of training stage 1.
# A class with children also stands for whatever of it is none of them: "rest of roof" is plain roofing.
# A name is unique. A synonym may be shared, and then names every class that has it.
version: 1
classes:
  ground:
    synonyms: [terrain, land, ground surface]
    children:
      road:
        synonyms: [street, roadway, carriageway, highway, traffic road]
        children:
          road marking: {synonyms: [lane marking, road paint, lane line]}
          dirt road: {synonyms: [unpaved road, gravel road, farm track]}
      sidewalk: {synonyms: [footpath, footway, walkway, path]}
      parking lot: {synonyms: [car park, parking, parking area]}
      paved yard: {synonyms: [plaza, patio, driveway, forecourt]}
      stairs: {synonyms: [steps, stairway, staircase]}
      railway: {synonyms: [railroad, rail, train track]}
      sports field: {synonyms: [sports ground, playing field, sports pitch, sports court]}
      grass: {synonyms: [lawn, meadow, grassland, pasture]}
      bare soil:
        synonyms: [soil, dirt, bare ground]
        children:
          sand: {synonyms: [beach, dune]}
          gravel: {synonyms: [shingle, crushed stone]}
      rock: {synonyms: [cliff, boulder, outcrop]}
  vegetation:
    synonyms: [plant, greenery, foliage]
    children:
      tree:
        synonyms: [forest, woodland, tree canopy]
        children:
          broadleaf tree: {synonyms: [deciduous tree, hardwood tree]}
          conifer: {synonyms: [pine tree, fir tree, coniferous tree]}
          palm tree: {synonyms: [palm, coconut palm]}
      shrub: {synonyms: [bush, scrub, undergrowth]}
      hedge: {synonyms: [hedgerow]}
      crop: {synonyms: [crop field, cropland, vineyard]}
  structure:
    synonyms: [construction, built structure]
    children:
      building:
        synonyms: [house, dwelling]
        children:
          roof:
            synonyms: [rooftop, roofing]
            children:
              rooftop solar panel: {synonyms: [solar panel, photovoltaic panel, pv panel, solar array]}
              chimney: {synonyms: [chimney stack, flue]}
              skylight: {synonyms: [roof window, rooflight]}
              dormer: {synonyms: [dormer window]}
              rooftop equipment: {synonyms: [hvac unit, air conditioner, roof vent]}
              carport:
                synonyms: [canopy roof, awning, covered walkway]
                children:
                  carport solar panel: {synonyms: [solar panel, photovoltaic panel, pv panel, solar array]}
          facade:
            synonyms: [building wall, exterior wall]
            children:
              window: {synonyms: [glazing]}
              door: {synonyms: [doorway, garage door]}
              balcony: {synonyms: [loggia]}
          rooftop parking: {synonyms: [parking deck, parking lot, car park, parking, parking area]}
          greenhouse: {synonyms: [glasshouse, polytunnel]}
      ground solar panel: {synonyms: [solar farm, solar panel, photovoltaic panel, pv panel, solar array]}
      bridge: {synonyms: [bridge deck, overpass, viaduct]}
      barrier:
        synonyms: [enclosure]
        children:
          fence: {synonyms: [fencing, railing]}
          wall: {synonyms: [garden wall, boundary wall, retaining wall]}
          guardrail: {synonyms: [crash barrier, guard rail]}
      pier: {synonyms: [jetty, pontoon, dock]}
      tank: {synonyms: [storage tank, silo]}
      pylon: {synonyms: [transmission tower, electricity pylon, lattice mast]}
      bus shelter: {synonyms: [bus stop]}
  water:
    synonyms: [water surface, body of water]
    children:
      river: {synonyms: [canal, stream, waterway]}
      lake: {synonyms: [pond, reservoir]}
      sea: {synonyms: [ocean, harbour water]}
      swimming pool: {synonyms: [pool, outdoor pool]}
  object:
    synonyms: [man-made object]
    children:
      vehicle:
        synonyms: [means of transport]
        children:
          car: {synonyms: [automobile, passenger car, van]}
          truck: {synonyms: [lorry, trailer]}
          bus: {synonyms: [coach]}
          train: {synonyms: [railway carriage, wagon, tram]}
          bike: {synonyms: [bicycle]}
          motorcycle: {synonyms: [motorbike, scooter]}
          boat: {synonyms: [ship, vessel, yacht]}
          aircraft: {synonyms: [aeroplane, airplane]}
      street furniture:
        synonyms: [urban furniture]
        children:
          pole: {synonyms: [utility pole, post, flagpole]}
          street light: {synonyms: [lamp post, street lamp, light pole]}
          sign: {synonyms: [traffic sign, street sign, billboard]}
          traffic light: {synonyms: [traffic signal]}
          bench: {synonyms: [park bench, picnic table]}
          bin: {synonyms: [trash can, dumpster, skip]}
      wire: {synonyms: [power line, cable, overhead line]}
      crane: {synonyms: [tower crane, gantry crane]}
      container: {synonyms: [shipping container, cargo container]}
      parasol: {synonyms: [sunshade, umbrella, tent]}
      clutter: {synonyms: [junk, debris, stored material]}
