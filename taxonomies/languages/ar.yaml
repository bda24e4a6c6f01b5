# Model-written, and not checked by a native speaker. README.md gives the notation.
version: 1
language: Arabic
classes:
  ground: (ال)أرض, (ال)تضاريس
  road: (ال)طريق, (ال)طرق, (ال)شارع, (ال)شوارع
  road marking: علامات الطريق
  dirt road: (ال)طريق (ال)ترابي, (ال)طرق (ال)ترابية
  sidewalk: (ال)رصيف, (ال)أرصفة
  parking lot: موقف (ال)سيارات, مواقف (ال)سيارات
  paved yard: (ال)ساحة, (ال)ساحات
  stairs: (ال)درج, (ال)سلالم
  railway: (ال)سكة (ال)حديدية, (ال)سكك (ال)حديدية
  sports field: (ال)ملعب, (ال)ملاعب
  grass: (ال)عشب, (ال)أعشاب
  bare soil: (ال)تربة
  sand: (ال)رمل, (ال)رمال
  gravel: (ال)حصى
  rock: (ال)صخرة, (ال)صخور
  vegetation: (ال)نبات, (ال)نباتات, (ال)غطاء (ال)نباتي
  tree: (ال)شجرة, (ال)أشجار, (ال)شجر, (ال)غابة
  broadleaf tree: أشجار عريضة الأوراق
  conifer: (ال)صنوبر, (ال)صنوبريات
  palm tree: (ال)نخلة, (ال)نخيل
  shrub: (ال)شجيرة, (ال)شجيرات
  hedge: (ال)سياج (ال)نباتي
  crop: (ال)محصول, (ال)محاصيل
  structure: (ال)منشأة, (ال)منشآت
  building: (ال)مبنى, (ال)مباني, مبان, (ال)منزل, (ال)منازل
  roof: (ال)سقف, (ال)أسقف, (ال)سطح, (ال)أسطح
  solar panel: (ال)لوح (ال)شمسي, (ال)ألواح (ال)شمسية
  rooftop solar panel: ألواح شمسية على السطح
  carport solar panel: (ال)مظلة (ال)شمسية للسيارات
  ground solar panel: (ال)محطة (ال)شمسية
  chimney: (ال)مدخنة, (ال)مداخن
  skylight: (ال)منور, (ال)مناور
  dormer: نافذة (ال)سقف
  rooftop equipment: معدات (ال)سطح
  carport: مظلة (ال)سيارات
  facade: (ال)واجهة, (ال)واجهات
  window: (ال)نافذة, (ال)نوافذ
  door: (ال)باب, (ال)أبواب
  balcony: (ال)شرفة, (ال)شرفات
  rooftop parking: موقف على السطح
  greenhouse: (ال)دفيئة, (ال)دفيئات
  bridge: (ال)جسر, (ال)جسور
  barrier: (ال)حاجز, (ال)حواجز
  fence: (ال)سياج, (ال)أسيجة
  wall: (ال)جدار, (ال)جدران, (ال)سور
  guardrail: حاجز (ال)طريق
  pier: (ال)مرسى
  tank: (ال)خزان, (ال)خزانات
  pylon: برج (ال)كهرباء, أبراج (ال)كهرباء
  bus shelter: محطة (ال)حافلات
  water: (ال)ماء, (ال)مياه
  river: (ال)نهر, (ال)أنهار
  lake: (ال)بحيرة, (ال)بحيرات
  sea: (ال)بحر, (ال)بحار
  swimming pool: (ال)مسبح, (ال)مسابح
  object: (ال)جسم, (ال)أجسام
  vehicle: (ال)مركبة, (ال)مركبات
  car: (ال)سيارة, (ال)سيارات
  truck: (ال)شاحنة, (ال)شاحنات
  bus: (ال)حافلة, (ال)حافلات
  train: (ال)قطار, (ال)قطارات
  bike: (ال)دراجة, (ال)دراجات
  motorcycle: (ال)دراجة (ال)نارية, (ال)دراجات (ال)نارية
  boat: (ال)قارب, (ال)قوارب, (ال)سفينة, (ال)سفن
  aircraft: (ال)طائرة, (ال)طائرات
  street furniture: أثاث (ال)شوارع
  pole: (ال)عمود, (ال)أعمدة
  street light: عمود (ال)إنارة, أعمدة (ال)إنارة
  sign: (ال)لافتة, (ال)لافتات
  traffic light: إشارة (ال)مرور, إشارات (ال)مرور
  bench: (ال)مقعد, (ال)مقاعد
  bin: سلة (ال)مهملات
  wire: (ال)سلك, (ال)أسلاك, خطوط (ال)كهرباء
  crane: (ال)رافعة, (ال)رافعات
  container: (ال)حاوية, (ال)حاويات
  parasol: (ال)مظلة, (ال)مظلات
  clutter: (ال)ركام
  impervious surface: (ال)أسطح غير (ال)منفذة
  pervious surface: (ال)أسطح (ال)منفذة
  green space: (ال)مساحة (ال)خضراء, (ال)مساحات (ال)خضراء
  hard landscaping: (ال)أسطح (ال)مرصوفة
  soft landscaping: (ال)مناطق (ال)مزروعة
  woody vegetation: (ال)نباتات (ال)خشبية
  traffic area: شبكة (ال)نقل
  power infrastructure: شبكة (ال)كهرباء
  two-wheeler: مركبات ذات عجلتين
  road vehicle: (ال)مركبات (ال)آلية
  natural water: (ال)مياه (ال)طبيعية
words: {or: أو}
