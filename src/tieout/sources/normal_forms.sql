-- The normal form of each kind of value: one text for a value, however an engine or a file wrote it.
--
-- Each macro takes text, t. Text that is not of the kind is kept behind a question mark, so it equals only the same
-- text. A list of one item, as in [f(x) FOR x IN [value]][1], gives a name to a value that is used several times.
-- A column would hide such a name where a field is taken from it, so those names start with tie_.
-- The patterns in braces after a dollar sign are filled in by normal_forms.py.

-- Numbers

-- A number from its sign and its digits on each side of the point, which have no needless zeros.
CREATE TEMP MACRO tieout_point(sign, whole, part) AS
  CASE WHEN whole = '' AND part = '' THEN '0'
  ELSE replace(sign, '+', '') || if(whole = '', '0', whole) || if(part = '', '', '.' || part) END;

-- A number that may have an exponent, written out in full. tie_parts holds the parts of the text, tie_num its digits
-- and the place of its point, and tie_pad those digits with the zeros that reach that place.
CREATE TEMP MACRO tieout_expanded(t) AS
  [[tieout_point(tie_num.sign, ltrim(left(tie_pad.digits, tie_pad.point), '0'),
      rtrim(substr(tie_pad.digits, tie_pad.point + 1), '0'))
    FOR tie_pad IN [{
      digits: repeat('0', -tie_num.point) || tie_num.digits || repeat('0', tie_num.point - length(tie_num.digits)),
      point: greatest(tie_num.point, 0)}]][1]
   FOR tie_num IN [[{sign: tie_parts.s, digits: tie_parts.w || tie_parts.f,
       point: length(tie_parts.w) + coalesce(TRY_CAST(tie_parts.e AS INTEGER), 0)}
     FOR tie_parts IN [regexp_extract(t, '^([+-]?)([0-9]*)[.]?([0-9]*)[eE]?(.*)$', ['s', 'w', 'f', 'e'])]][1]]][1];

-- For two text files: a plain decimal number loses its trailing zeros. All other text, such as 007, stays as it is.
-- The first test spares most cells the pattern.
CREATE TEMP MACRO tieout_plain(t) AS
  CASE WHEN NOT ends_with(t, '0') OR NOT (contains(t, '.') OR t = '-0') THEN t
  WHEN NOT regexp_full_match(t, '-?(0|[1-9][0-9]*)[.][0-9]*0|-0') THEN t
  WHEN trim(t, '-.0') = '' THEN '0'
  ELSE rtrim(rtrim(t, '0'), '.') END;

-- Any number. The commonest forms are tried first, since they need the least work.
CREATE TEMP MACRO tieout_number(t) AS
  CASE WHEN t IS NULL OR regexp_full_match(t, '0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)[.][0-9]*[1-9]') THEN t
  WHEN regexp_full_match(t, '-?(0|[1-9][0-9]*)[.][0-9]+') THEN tieout_plain(t)
  WHEN regexp_full_match(t, '${number}') THEN tieout_expanded(t)
  WHEN regexp_full_match(t, '(?i)[+-]?nan') THEN 'NaN'
  WHEN regexp_full_match(t, '(?i)[+-]?inf(inity)?') THEN if(t[1] = '-', '-Infinity', 'Infinity')
  ELSE '?' || t END;

-- A string of up to 64 bits as its number.
CREATE TEMP MACRO tieout_bits(t) AS
  CASE WHEN regexp_full_match(t, '0*[01]{1,64}') THEN CAST(CAST('0b' || right(t, 64) AS UBIGINT) AS VARCHAR)
  ELSE 'bits ' || t END;

-- A number of 16 or 17 digits with a fraction, rounded to the 15 digits that a spreadsheet shows.
CREATE TEMP MACRO tieout_fifteen_digits(t) AS
  CASE WHEN contains(t, '.') AND length(ltrim(replace(t, '.', ''), '-0')) IN (16, 17) AND NOT starts_with(t, '?')
    AND abs(TRY_CAST(t AS DOUBLE)) < 1e15
    THEN tieout_expanded(printf('%.14e', TRY_CAST(t AS DOUBLE)))
  ELSE t END;

-- True is 1 and false is 0, so that they equal those numbers.
CREATE TEMP MACRO tieout_boolean(t) AS
  CASE WHEN lower(t) IN ('true', 't', 'yes', 'y') THEN '1' WHEN lower(t) IN ('false', 'f', 'no', 'n') THEN '0'
  ELSE tieout_number(t) END;

-- Dates and timestamps

-- The fraction of a second with its point and without trailing zeros, or empty text. It is carried apart from the
-- rest, since a cast would round it to microseconds.
CREATE TEMP MACRO tieout_fraction(t) AS rtrim(rtrim(regexp_extract(replace(t, ',', '.'), '[.][0-9]+'), '0'), '.');

-- A timestamp without its fraction, and with its seconds even if the text leaves them out.
CREATE TEMP MACRO tieout_whole_seconds(t) AS regexp_replace(
  regexp_replace(upper(t), '^(${day})[ T](${clock})(:[0-9]{2})?([.,][0-9]+)? ?', '\1 \2\4'),
  '^(${day} [0-9]{2}:[0-9]{2})([^:]|$)', '\1:00\2');

-- A zoned timestamp as text. The session is in UTC.
CREATE TEMP MACRO tieout_utc(moment) AS replace(CAST(moment AS VARCHAR), '+00', '');

-- A timestamp in UTC, as 2030-01-31 06:00:00.25. zone is that of a naive one, or NULL for UTC. The cases are: the normal
-- form itself; a zero date; a naive time; a time with an offset; a year before Christ; and the infinities.
CREATE TEMP MACRO tieout_instant(t, zone) AS
  CASE WHEN t IS NULL THEN NULL
  WHEN zone IS NULL AND regexp_full_match(t, '${day} ${clock}:[0-5][0-9]([.][0-9]*[1-9])?')
    AND TRY_CAST(t AS TIMESTAMP) IS NOT NULL THEN t
  WHEN regexp_full_match(t, '[0-9]{4}-(00-[0-9]{2}|[0-9]{2}-00)( [0-9:.]+)?')
    THEN if(length(t) = 10, t || ' 00:00:00', left(t, 19) || tieout_fraction(t))
  WHEN regexp_full_match(t, '(?i)${day}([ T]${clock}(:[0-5][0-9]([.,][0-9]+)?)?)?') THEN coalesce(
    if(zone IS NULL, CAST(TRY_CAST(tieout_whole_seconds(t) AS TIMESTAMP) AS VARCHAR),
      tieout_utc(timezone(coalesce(zone, 'UTC'), TRY_CAST(tieout_whole_seconds(t) AS TIMESTAMP))))
    || tieout_fraction(t), '?' || t)
  WHEN regexp_full_match(t, '(?i)${day}[ T]${clock}(:[0-5][0-9]([.,][0-9]+)?)? ?${offset}')
    THEN coalesce(tieout_utc(TRY_CAST(replace(tieout_whole_seconds(t), 'UTC', 'Z') AS TIMESTAMPTZ))
    || tieout_fraction(t), '?' || t)
  WHEN regexp_full_match(t, '${day}( [0-9:.]+)? BC|${day} [(]BC[)]( [0-9:.]+)?')
    THEN regexp_extract(t, '^[^ ]*') || ' (BC)'
    || coalesce(nullif(regexp_extract(t, ' [0-9][0-9:.]+'), ''), ' 00:00:00')
  WHEN lower(t) IN ('infinity', '-infinity') THEN lower(t)
  ELSE '?' || t END;

-- A date. A timestamp at midnight is its date, and any other keeps its time, so that it equals no date.
CREATE TEMP MACRO tieout_day(t) AS
  CASE WHEN length(t) = 10 AND CAST(TRY_CAST(t AS DATE) AS VARCHAR) = t THEN t
  ELSE replace(tieout_instant(t, NULL), ' 00:00:00', if(regexp_matches(t, ':00[.,]0*[1-9]'), ' 00:00:00', '')) END;

-- A timestamp in its normal form as nanoseconds since 1970.
CREATE TEMP MACRO tieout_instant_nanos(t) AS
  CAST(epoch_us(TRY_CAST(t AS TIMESTAMP)) AS HUGEINT) * 1000
  + CAST(rpad(regexp_extract(t, '[.][0-9]{6}([0-9]{1,3})', 1), 3, '0') AS INTEGER);

-- Times and intervals

-- A time of day as 06:00:00.25. It may be negative or past 24 hours. One with an offset is moved to UTC.
CREATE TEMP MACRO tieout_time(t) AS
  CASE WHEN regexp_full_match(t, '-?[0-9]{1,3}:[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?') THEN
    regexp_replace(regexp_extract(t || ':00', '^-?[0-9]+:[0-9]{2}:[0-9]{2}'), '^(-?)([0-9]):', '\10\2:')
    || tieout_fraction(t)
  WHEN regexp_full_match(t, '${clock}:[0-5][0-9]([.][0-9]{1,6})?(Z|[+-][0-9]{2}(:[0-9]{2})?)') THEN
    coalesce(tieout_utc(timezone('UTC', TRY_CAST(replace(t, 'Z', '+00') AS TIMETZ))), '?' || t)
  ELSE '?' || t END;

-- A time in its normal form as nanoseconds.
CREATE TEMP MACRO tieout_time_nanos(t) AS
  [if(tie_parts.n = '-', -1, 1) * ((TRY_CAST(tie_parts.h AS HUGEINT) * 3600
    + TRY_CAST(tie_parts.m AS INTEGER) * 60 + TRY_CAST(tie_parts.s AS INTEGER))
    * 1000000000 + CAST(rpad(tie_parts.f, 9, '0') AS BIGINT))
   FOR tie_parts IN [regexp_extract(t, '^(-?)([0-9]+):([0-9]+):([0-9]+)[.]?([0-9]*)$', ['n', 'h', 'm', 's', 'f'])]][1];

-- The number before a unit in an ISO 8601 duration, or 0.
CREATE TEMP MACRO tieout_part(t, unit) AS
  coalesce(TRY_CAST(regexp_extract(t, '(-?[0-9.]+)' || unit, 1) AS DECIMAL(24, 6)), 0);

-- An interval in its normal form: its months, a blank, and its microseconds.
CREATE TEMP MACRO tieout_micros(months, nanos) AS
  months || ' ' || rtrim(rtrim(CAST(TRY_CAST(nanos AS DECIMAL(34, 0)) * 0.001 AS VARCHAR), '0'), '.');

-- An ISO 8601 duration, from its parts before and after the T.
CREATE TEMP MACRO tieout_duration(days, clock) AS tieout_micros(
  CAST(tieout_part(days, 'Y') * 12 + tieout_part(days, 'M') AS HUGEINT),
  CAST((((tieout_part(days, 'W') * 7 + tieout_part(days, 'D')) * 24 + tieout_part(clock, 'H')) * 60
    + tieout_part(clock, 'M')) * 60 AS HUGEINT) * 1000000000
  + CAST(tieout_part(clock, 'S') * 1000000000 AS HUGEINT));

-- An interval. The cases are: the normal form itself; ISO 8601; hours and minutes; and words such as 1 day. A bare
-- number has no unit, and a cast would round a seventh decimal place, so neither is read as words.
CREATE TEMP MACRO tieout_interval(t) AS
  CASE WHEN t IS NULL OR regexp_full_match(t, '-?[0-9]+ -?[0-9]+([.][0-9]{0,2}[1-9])?') THEN t
  WHEN regexp_full_match(t, '${duration}') AND length(t) > 2
    THEN tieout_duration(split_part(t, 'T', 1), split_part(t, 'T', 2))
  WHEN regexp_full_match(t, '-?[0-9]{1,9}:[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)?')
    THEN tieout_micros(0, tieout_time_nanos(if(regexp_matches(t, ':.*:'), t, t || ':00')))
  ELSE coalesce([(datepart('year', i) * 12 + datepart('month', i)) || ' ' || (((CAST(datepart('day', i) AS HUGEINT) * 24
      + datepart('hour', i)) * 60 + datepart('minute', i)) * 60000000 + datepart('microseconds', i))
    FOR i IN [TRY_CAST(if(regexp_matches(t, '[.][0-9]{7}|^[0-9.+-]*$'), NULL, replace(t, ' +', ' '))
      AS INTERVAL)]][1], '?' || t) END;

-- Bytes

-- Bytes as lower-case hex, from hex with or without a prefix, or from a UUID.
CREATE TEMP MACRO tieout_bytes(t) AS
  CASE WHEN regexp_full_match(t, '(?i)(\\x|0x)?([0-9a-f]{2})*') THEN regexp_replace(lower(t), '^.x', '')
  WHEN regexp_full_match(t, '(?i)[{]?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}[}]?')
    THEN replace(lower(trim(t, '{}')), '-', '')
  ELSE '?' || t END;

-- A UUID with its hyphens. The first test spares most values the patterns.
CREATE TEMP MACRO tieout_uuid(t) AS
  CASE WHEN CAST(TRY_CAST(t AS UUID) AS VARCHAR) = t THEN t
  WHEN regexp_full_match(tieout_bytes(t), '[0-9a-f]{32}') THEN CAST(CAST(tieout_bytes(t) AS UUID) AS VARCHAR)
  ELSE '?' || t END;

-- Tolerances

-- How many decimal places a number in its normal form has.
CREATE TEMP MACRO tieout_places(t) AS length(split_part(t, '.', 2));

-- A number times ten to the power of places, as an integer of any size.
CREATE TEMP MACRO tieout_scaled(t, places) AS
  TRY_CAST(if(regexp_full_match(t, '-?[0-9]+([.][0-9]+)?'), replace(t, '.', ''), NULL)
    || repeat('0', places - tieout_places(t)) AS BIGNUM);
