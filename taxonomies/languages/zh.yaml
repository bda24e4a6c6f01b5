# Model-written, and not checked by a native speaker. README.md gives the notation.
version: 1
language: Chinese
classes:
  ground: 地面, 地表, 地形
  road: 道路, 路, 公路, 马路, 馬路, 街道, 路面
  road marking: 道路标线, 道路標線, 标线, 车道线
  dirt road: 土路
  sidewalk: 人行道, 步道
  parking lot: 停车场, 停車場
  paved yard: 广场, 廣場, 庭院
  stairs: 楼梯, 樓梯, 台阶
  railway: 铁路, 鐵路, 铁轨
  sports field: 运动场, 運動場, 球场, 操场, 体育场
  grass: 草, 草地, 草坪
  bare soil: 裸土, 裸地, 土壤
  sand: 沙, 沙地, 沙滩, 沙子
  gravel: 碎石, 砾石
  rock: 岩石
  vegetation: 植被, 植物
  tree: 树, 樹, 树木, 樹木, 森林, 树林, 乔木
  broadleaf tree: 阔叶树, 闊葉樹
  conifer: 针叶树, 針葉樹, 松树
  palm tree: 棕榈树, 棕櫚樹, 椰子树
  shrub: 灌木, 灌木丛
  hedge: 绿篱, 綠籬, 树篱
  crop: 农作物, 農作物, 农田, 庄稼
  structure: 构筑物, 構築物
  building: 建筑, 建筑物, 建築, 建築物, 房屋, 房子, 楼房
  roof: 屋顶, 屋頂, 房顶, 屋面
  solar panel: 太阳能板, 太陽能板, 太阳能电池板, 光伏板, 光伏
  rooftop solar panel: 屋顶光伏
  carport solar panel: 光伏车棚
  ground solar panel: 光伏电站, 地面光伏
  chimney: 烟囱, 煙囪
  skylight: 天窗
  dormer: 老虎窗
  rooftop equipment: 屋顶设备, 空调外机
  carport: 车棚, 車棚, 雨棚
  facade: 立面, 外墙, 外牆
  window: 窗, 窗户, 窗戶
  door: 门, 門
  balcony: 阳台, 陽台
  rooftop parking: 屋顶停车场
  greenhouse: 温室, 溫室, 大棚
  bridge: 桥, 橋, 桥梁, 橋梁
  barrier: 屏障, 围挡
  fence: 围栏, 圍欄, 栅栏, 篱笆
  wall: 墙, 牆, 围墙, 圍牆
  guardrail: 护栏, 護欄
  pier: 码头, 碼頭, 栈桥
  tank: 储罐, 儲罐, 油罐
  pylon: 输电塔, 电塔, 電塔, 铁塔
  bus shelter: 公交站, 候车亭, 公車站
  water: 水, 水体, 水體, 水域, 水面
  river: 河, 河流, 运河
  lake: 湖, 湖泊, 池塘
  sea: 海, 海洋, 大海
  swimming pool: 游泳池, 泳池
  object: 物体, 物體
  vehicle: 车辆, 車輛, 交通工具
  car: 汽车, 汽車, 车, 轿车, 小汽车
  truck: 卡车, 卡車, 货车
  bus: 公交车, 公共汽车, 巴士, 公車
  train: 火车, 火車, 列车
  bike: 自行车, 自行車, 单车
  motorcycle: 摩托车, 摩托車
  boat: 船, 船只, 船舶
  aircraft: 飞机, 飛機
  street furniture: 街道设施, 城市家具
  pole: 电线杆, 電線桿, 杆
  street light: 路灯, 路燈
  sign: 标志牌, 交通标志, 交通標誌
  traffic light: 红绿灯, 紅綠燈, 交通信号灯
  bench: 长椅, 長椅
  bin: 垃圾桶, 垃圾箱
  wire: 电线, 電線, 电力线, 输电线, 电缆
  crane: 起重机, 起重機, 塔吊, 吊车
  container: 集装箱, 貨櫃
  parasol: 遮阳伞, 遮陽傘
  clutter: 杂物, 雜物
  impervious surface: 不透水面, 不透水表面, 不透水地面
  pervious surface: 透水面, 透水地面
  green space: 绿地, 綠地, 绿化, 绿色空间
  hard landscaping: 硬质景观, 硬质铺装, 铺装
  soft landscaping: 软质景观
  woody vegetation: 木本植物
  traffic area: 交通用地
  power infrastructure: 电力设施, 电网
  two-wheeler: 两轮车
  road vehicle: 机动车
  natural water: 天然水体
words: {the: 的, or: "或, 或者", and: "和, 与", red: "红(色), 紅(色)", green: "绿(色), 綠(色)", blue: "蓝(色), 藍(色)", yellow: 黄(色),
  brown: 棕色, white: 白(色), grey: 灰(色), black: 黑(色), dark: 深色, light: 浅色}
