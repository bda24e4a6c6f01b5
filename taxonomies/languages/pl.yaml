# Model-written, and not checked by a native speaker. README.md gives the notation.
version: 1
language: Polish
classes:
  ground: grunt(y), teren(y)
  road: drog(a|i), ulic(a|e), jezdni(a|e)
  road marking: oznakowanie poziome, znak(i) poziom(y|e)
  dirt road: drog(a|i) gruntow(a|e), drog(a|i) poln(a|e)
  sidewalk: chodnik(i), ścieżk(a|i)
  parking lot: parkingi, miejsc(e|a) parkingowe
  paved yard: plac, podwórk(o|a), podjazd(y)
  stairs: schody
  railway: kolej(e), tor(y), lini(a|e) kolejow(a|e)
  sports field: boisk(o|a)
  grass: traw(a|y), trawnik(i), łąk(a|i)
  bare soil: gleb(a|y), ziemia
  sand: pias(ek|ki), plaż(a|e)
  gravel: żwir(y)
  rock: skał(a|y)
  vegetation: roślinność, roślin(a|y)
  tree: drzew(o|a), las(y)
  broadleaf tree: drzew(o|a) liściaste
  conifer: drzew(o|a) iglaste, iglak(i)
  palm tree: palm(a|y)
  shrub: krzew(y), krzak(i)
  hedge: żywopłot(y)
  crop: upraw(a|y)
  structure: budowl(a|e), konstrukcj(a|e)
  building: budyn(ek|ki), dom(y), zabudowa
  roof: dach(y)
  solar panel: panel(e) słoneczn(y|e), panel(e) fotowoltaiczn(y|e), fotowoltaika
  rooftop solar panel: fotowoltaika dachowa
  carport solar panel: wiat(a|y) fotowoltaiczn(a|e)
  ground solar panel: farm(a|y) fotowoltaiczn(a|e)
  chimney: komin(y)
  skylight: świetlik(i), okn(o|a) dachowe
  dormer: lukarn(a|y)
  rooftop equipment: urządzeni(e|a) dachowe, klimatyzator(y)
  carport: wiat(a|y), zadaszeni(e|a)
  facade: elewacj(a|e), fasad(a|y), ścian(a|y)
  window: okn(o|a)
  door: drzwi
  balcony: balkon(y)
  rooftop parking: parking(i) na dachu
  greenhouse: szklarni(a|e)
  bridge: most(y), wiadukt(y)
  barrier: barier(a|y)
  fence: ogrodzeni(e|a), płot(y)
  wall: mur(y)
  guardrail: barier(a|y) ochronn(a|e)
  pier: pomost(y), molo
  tank: zbiornik(i)
  pylon: słup(y) wysokiego napięcia
  bus shelter: przystan(ek|ki), wiat(a|y) przystankow(a|e)
  water: wod(a|y)
  river: rzek(a|i), kanał(y), strumie(ń|nie)
  lake: jezior(o|a), staw(y)
  sea: morz(e|a)
  swimming pool: basen(y)
  object: obiekt(y)
  vehicle: pojazd(y)
  car: samoch(ód|ody), auta
  truck: ciężarówk(a|i)
  bus: autobus(y)
  train: pociąg(i), tramwaj(e)
  bike: rower(y)
  motorcycle: motocykl(e)
  boat: łódź, łodzie, stat(ek|ki)
  aircraft: samolot(y)
  street furniture: mała architektura, meble miejskie
  pole: słup(y)
  street light: latarni(a|e)
  sign: znak(i), znak(i) drogow(y|e)
  traffic light: sygnalizacja świetlna, sygnalizator(y)
  bench: ławk(a|i)
  bin: kosz(e) na śmieci, śmietnik(i)
  wire: przew(ód|ody), lini(a|e) energetyczn(a|e), kab(el|le)
  crane: dźwig(i), żuraw(ie)
  container: kontener(y)
  parasol: parasole
  clutter: gruz, rupiecie
  impervious surface: powierzchni(a|e) nieprzepuszczaln(a|e), powierzchni(a|e) uszczelnion(a|e)
  pervious surface: powierzchni(a|e) przepuszczaln(a|e)
  green space: zieleń, teren(y) zielon(y|e), teren(y) zieleni
  hard landscaping: nawierzchni(a|e) utwardzon(a|e)
  soft landscaping: nasadzeni(e|a)
  woody vegetation: zadrzewieni(e|a)
  traffic area: infrastruktura transportowa
  power infrastructure: sie(ć|ci) energetyczn(a|e)
  two-wheeler: jednoślad(y)
  road vehicle: pojazd(y) silnikow(y|e)
  natural water: wod(a|y) naturaln(a|e)
words: {or: "lub, albo", and: "i, oraz", red: "czerwon(y|a|e)", green: "zielon(y|a|e)", blue: "niebiesk(i|a|ie)",
  yellow: "żółt(y|a|e)", brown: "brązow(y|a|e)", white: "biał(y|a|e)", grey: "szar(y|a|e)", black: "czarn(y|a|e)",
  dark: "ciemn(y|a|e)", light: "jasn(y|a|e)"}
