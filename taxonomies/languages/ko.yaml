# Model-written, and not checked by a native speaker. README.md gives the notation.
version: 1
language: Korean
classes:
  ground: 지면, 땅, 지표면
  road: 도로(들), 길, 차도
  road marking: 노면 표시, 차선
  dirt road: 비포장 도로, 비포장도로
  sidewalk: 보도, 인도
  parking lot: 주차장(들)
  paved yard: 광장, 마당
  stairs: 계단
  railway: 철도, 선로
  sports field: 운동장, 경기장
  grass: 잔디, 풀, 잔디밭
  bare soil: 나지, 흙, 토양
  sand: 모래, 해변
  gravel: 자갈
  rock: 바위, 암석
  vegetation: 식생, 식물(들)
  tree: 나무(들), 수목, 숲
  broadleaf tree: 활엽수
  conifer: 침엽수
  palm tree: 야자수
  shrub: 관목, 덤불
  hedge: 생울타리
  crop: 농작물, 작물, 밭
  structure: 구조물(들)
  building: 건물(들), 건축물(들), 집(들)
  roof: 지붕(들), 옥상
  solar panel: 태양광 패널, 태양광패널, 태양 전지판
  rooftop solar panel: 옥상 태양광
  carport solar panel: 주차장 태양광
  ground solar panel: 태양광 발전소
  chimney: 굴뚝(들)
  skylight: 천창, 채광창
  dormer: 지붕창
  rooftop equipment: 옥상 설비, 실외기
  carport: 차양, 간이 차고
  facade: 외벽, 파사드
  window: 창문(들)
  door: 문
  balcony: 발코니, 베란다
  rooftop parking: 옥상 주차장
  greenhouse: 온실, 비닐하우스
  bridge: 다리, 교량
  barrier: 장벽
  fence: 울타리, 펜스
  wall: 담, 담장, 벽
  guardrail: 가드레일
  pier: 부두, 선착장
  tank: 저장 탱크, 탱크
  pylon: 송전탑, 철탑
  bus shelter: 버스 정류장
  water: 물, 수역, 수면
  river: 강, 하천
  lake: 호수, 연못
  sea: 바다
  swimming pool: 수영장
  object: 물체
  vehicle: 차량(들)
  car: 자동차(들), 차, 승용차
  truck: 트럭(들)
  bus: 버스(들)
  train: 기차, 열차
  bike: 자전거(들)
  motorcycle: 오토바이
  boat: 배, 보트, 선박
  aircraft: 비행기, 항공기
  street furniture: 가로 시설물
  pole: 전봇대, 전신주, 기둥
  street light: 가로등(들)
  sign: 표지판(들), 간판
  traffic light: 신호등(들)
  bench: 벤치
  bin: 쓰레기통
  wire: 전선(들), 송전선
  crane: 크레인
  container: 컨테이너
  parasol: 파라솔
  clutter: 잡동사니
  impervious surface: 불투수면
  pervious surface: 투수면
  green space: 녹지
  hard landscaping: 포장면
  soft landscaping: 식재지
  woody vegetation: 목본 식물
  traffic area: 교통 시설
  power infrastructure: 전력 시설
  two-wheeler: 이륜차
  road vehicle: 도로 차량
  natural water: 자연 수역
words: {or: 또는}
