# Model-written, and not checked by a native speaker. README.md gives the notation.
version: 1
language: Japanese
classes:
  ground: 地面, 地表, 地盤, 地表面
  road: 道路, 道, 車道
  road marking: 路面標示, 道路標示, 区画線
  dirt road: 未舗装路, 砂利道
  sidewalk: 歩道
  parking lot: 駐車場
  paved yard: 広場, 中庭
  stairs: 階段
  railway: 鉄道, 線路
  sports field: 運動場, グラウンド, 競技場
  grass: 草, 芝生, 芝, 草地
  bare soil: 裸地, 土, 土壌
  sand: 砂, 砂浜
  gravel: 砂利
  rock: 岩, 岩石, 崖
  vegetation: 植生, 植物
  tree: 木, 樹木, 木々, 森, 森林, 高木
  broadleaf tree: 広葉樹
  conifer: 針葉樹
  palm tree: ヤシ, ヤシの木, 椰子
  shrub: 低木, 茂み
  hedge: 生垣, 生け垣
  crop: 作物, 農作物, 畑, 農地
  structure: 構造物
  building: 建物, 建築物, 家, 家屋, ビル, 住宅, たてもの
  roof: 屋根, 屋上, やね
  solar panel: ソーラーパネル, 太陽光パネル, 太陽電池, 太陽光発電パネル
  rooftop solar panel: 屋根置き太陽光パネル
  carport solar panel: ソーラーカーポート
  ground solar panel: 太陽光発電所, メガソーラー
  chimney: 煙突
  skylight: 天窓
  dormer: ドーマー
  rooftop equipment: 屋上設備, 室外機
  carport: カーポート, ひさし
  facade: 外壁, ファサード, 壁面
  window: 窓
  door: ドア, 扉
  balcony: バルコニー, ベランダ
  rooftop parking: 屋上駐車場
  greenhouse: 温室, ビニールハウス
  bridge: 橋, 橋梁
  barrier: 囲い
  fence: フェンス, 柵
  wall: 塀, 壁, 擁壁
  guardrail: ガードレール
  pier: 桟橋
  tank: タンク, 貯蔵タンク
  pylon: 鉄塔, 送電塔
  bus shelter: バス停
  water: 水, 水域, 水面
  river: 川, 河川, 運河
  lake: 湖, 池
  sea: 海
  swimming pool: プール
  object: 物体
  vehicle: 車両, 乗り物
  car: 車, 自動車, 乗用車, くるま, クルマ
  truck: トラック
  bus: バス
  train: 電車, 列車
  bike: 自転車
  motorcycle: オートバイ, バイク
  boat: 船, ボート, 船舶
  aircraft: 飛行機, 航空機
  street furniture: ストリートファニチャー, 道路付属物
  pole: 電柱, ポール
  street light: 街灯, 街路灯
  sign: 標識, 道路標識, 看板
  traffic light: 信号機, 信号
  bench: ベンチ
  bin: ゴミ箱, ごみ箱
  wire: 電線, 送電線
  crane: クレーン
  container: コンテナ
  parasol: パラソル
  clutter: がれき, 瓦礫
  impervious surface: 不浸透面, 不透水面
  pervious surface: 浸透面
  green space: 緑地
  hard landscaping: 舗装面, 舗装
  soft landscaping: 植栽
  woody vegetation: 木本植物
  traffic area: 交通用地
  power infrastructure: 電力設備
  two-wheeler: 二輪車
  road vehicle: 道路車両
  natural water: 自然水域
words: {the: の, or: "または, か", and: "と, や", red: "赤(|い|色)", green: 緑(色), blue: "青(|い|色)", yellow: 黄色(い), brown: 茶色(い),
  white: "白(|い|色)", grey: "灰色, グレー", black: "黒(|い|色)", dark: 暗い, light: 明るい}
