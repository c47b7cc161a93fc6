CREATE TABLE totals (
  card text, start timestamptz, "end" timestamptz, payments bigint, total bigint,
  PRIMARY KEY (card, start));
CREATE TABLE alerts (unconfirmed bigint PRIMARY KEY, card text, amount bigint);
