#include "lang/tz_rule.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#define HOUR 3600
#define MAX_HOURS 167

typedef struct reader {
    const char *at;
    bool failed;
} reader;

static bool take(reader *in, char wanted)
{
    bool found = *in->at == wanted;
    in->at += found;
    return found;
}

static void expect(reader *in, char wanted)
{
    in->failed |= !take(in, wanted);
}

static int read_number(reader *in, int least, int greatest)
{
    int number = 0;
    in->failed |= !isdigit((unsigned char)*in->at);
    for (; isdigit((unsigned char)*in->at) && number <= greatest; in->at++)
        number = number * 10 + (*in->at - '0');
    in->failed |= number < least || number > greatest;
    return number;
}

/* "-3", "5:30" */
static int read_seconds(reader *in)
{
    bool negative = !take(in, '+') && take(in, '-');
    int seconds = read_number(in, 0, MAX_HOURS) * HOUR;
    if (take(in, ':'))
        seconds += read_number(in, 0, 59) * 60;
    if (take(in, ':'))
        seconds += read_number(in, 0, 59);
    return negative ? -seconds : seconds;
}

/* "CET", "<+0530>" */
static void skip_name(reader *in)
{
    const char *start = in->at;
    if (take(in, '<')) {
        in->at += strcspn(in->at, ">");
        expect(in, '>');
    } else {
        while (isalpha((unsigned char)*in->at))
            in->at++;
    }
    in->failed |= in->at == start;
}

static sl_tz_date read_date(reader *in)
{
    sl_tz_date date = {SL_TZ_DAY};
    expect(in, ',');
    if (take(in, 'M')) {
        date.form = SL_TZ_WEEKDAY_OF_MONTH;
        date.month = read_number(in, 1, 12);
        expect(in, '.');
        date.week = read_number(in, 1, 5);
        expect(in, '.');
        date.day = read_number(in, 0, 6);
    } else if (take(in, 'J')) {
        date.form = SL_TZ_DAY_WITHOUT_LEAP;
        date.day = read_number(in, 1, 365);
    } else {
        date.day = read_number(in, 0, 365);
    }
    date.seconds = take(in, '/') ? read_seconds(in) : 2 * HOUR;
    return date;
}

bool sl_tz_rule_parse(const char *text, sl_tz_rule *ret)
{
    reader in = {text};
    skip_name(&in);
    /* POSIX counts westwards. */
    *ret = (sl_tz_rule){.standard_offset = -read_seconds(&in)};
    ret->has_daylight = *in.at != '\0';
    if (ret->has_daylight) {
        skip_name(&in);
        ret->daylight_offset = *in.at == ',' ? ret->standard_offset + HOUR : -read_seconds(&in);
        ret->start = read_date(&in);
        ret->end = read_date(&in);
    }
    return !in.failed && *in.at == '\0';
}

/* timegm() carries a day past the month's end over, and fills in the weekday. */
static struct tm normalized(int year, int month, int day)
{
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    timegm(&date);
    return date;
}

static struct tm day_in(sl_tz_date date, int year)
{
    if (date.form == SL_TZ_DAY)
        return normalized(year, 1, date.day + 1);
    if (date.form == SL_TZ_DAY_WITHOUT_LEAP)
        return date.day < 60 ? normalized(year, 1, date.day) : normalized(year, 3, date.day - 59);

    int first = 1 + (date.day - normalized(year, date.month, 1).tm_wday + 7) % 7;
    int day = first + 7 * (date.week - 1);
    int days_in_month = normalized(year, date.month + 1, 0).tm_mday;
    return normalized(year, date.month, day > days_in_month ? day - 7 : day);
}

int64_t sl_tz_date_in(sl_tz_date date, int year, int offset)
{
    struct tm day = day_in(date, year);
    return (int64_t)timegm(&day) + date.seconds - offset;
}
