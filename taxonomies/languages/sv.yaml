# Model-written, and not checked by a native speaker. README.md gives the notation.
version: 1
language: Swedish
classes:
  ground: marken, markyta, terräng
  road: väg(ar), gat(a|or), körban(a|or)
  road marking: vägmarkering(ar)
  dirt road: grusväg(ar)
  sidewalk: trottoar(er), gångväg(ar)
  parking lot: parkering(ar), parkeringsplats(er)
  paved yard: torg, gård(ar), uppfart(er)
  stairs: trapp(a|or)
  railway: järnväg(ar), spår
  sports field: idrottsplats(er), idrottsplan(er)
  grass: gräs, gräsmatt(a|or), äng(ar)
  bare soil: jord, bar jord
  sand: sandstr(and|änder)
  gravel: grus
  rock: berghäll(ar), klipp(a|or)
  vegetation: växtlighet, växt(er)
  tree: träd, skog(ar)
  broadleaf tree: lövträd
  conifer: barrträd
  palm tree: palmer
  shrub: busk(e|ar)
  hedge: häck(ar)
  crop: gröd(a|or), åk(er|rar)
  structure: byggnadsverk
  building: byggnad(er), hus
  roof: tak, hustak
  solar panel: solpanel(er), solcell(er)
  rooftop solar panel: solceller på tak
  carport solar panel: solcellscarport(ar)
  ground solar panel: solpark(er)
  chimney: skorsten(ar)
  skylight: takfönster
  dormer: takkup(a|or)
  rooftop equipment: takinstallation(er)
  carport: skärmtak
  facade: fasad(er)
  window: fönster
  door: dörr(ar)
  balcony: balkong(er)
  rooftop parking: parkeringsdäck
  greenhouse: växthus
  bridge: bro(ar)
  barrier: barriär(er)
  fence: staket, stängsel
  wall: mur(ar)
  guardrail: vägräcke(n)
  pier: brygg(a|or)
  tank: cistern(er)
  pylon: kraftledningsstolp(e|ar)
  bus shelter: busskur(er)
  water: vatten
  river: flod(er), älv(ar), bäck(ar)
  lake: sjö(ar), damm(ar)
  sea: hav
  swimming pool: simbassäng(er)
  object: föremål
  vehicle: fordon
  car: bil(ar)
  truck: lastbil(ar)
  bus: buss(ar)
  train: tåg
  bike: cyk(el|lar)
  motorcycle: motorcyk(el|lar)
  boat: båt(ar), fartyg
  aircraft: flygplan
  street furniture: gatumöbler
  pole: stolp(e|ar)
  street light: gatlykt(a|or), lyktstolp(e|ar)
  sign: skylt(ar), vägskylt(ar)
  traffic light: trafikljus
  bench: bänkar, parkbänk(ar)
  bin: papperskorg(ar), soptunn(a|or)
  wire: kraftledning(ar), ledning(ar)
  crane: kran(ar)
  container: containrar
  parasol: parasoll(er)
  clutter: skräp
  impervious surface: ogenomsläpplig(a) yt(a|or)
  pervious surface: genomsläpplig(a) yt(a|or)
  green space: grönområde(n), grönyt(a|or)
  hard landscaping: hårdgjord(a) yt(a|or)
  soft landscaping: plantering(ar)
  woody vegetation: vedartade växter
  traffic area: trafikyt(a|or)
  power infrastructure: elnät
  two-wheeler: tvåhjuling(ar)
  road vehicle: motorfordon
  natural water: naturliga vatten
words: {or: eller, and: och}
