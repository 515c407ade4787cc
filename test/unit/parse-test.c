/* Values as people type them. */
#include "harness.h"
#include "util/parse.h"
#include <stdio.h>
#include <string.h>

static void trimming(void)
{
    char text[4];
    CHECK(mep_parse_trim(" \ta b\r\n", text, sizeof text));
    CHECK_TEXT(text, "a b");
    CHECK(mep_parse_trim("      ", text, sizeof text));
    CHECK_TEXT(text, "");
    CHECK(!mep_parse_trim("abcd", text, sizeof text));
}

static void choices(void)
{
    const char *list = "0|off,1|on|yes,shm:ofi";
    char endless[500] = {0};
    CHECK_EQ(mep_parse_choice("0", list), 0);
    CHECK_EQ(mep_parse_choice("OFF", list), 0);
    CHECK_EQ(mep_parse_choice(" Yes\n", list), 1);
    CHECK_EQ(mep_parse_choice("shm:OFI", list), 2);
    const char *wrong[] = {"", "o", "offf", "shm", "on|yes", "off,1", "o n"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CHECK_EQ(mep_parse_choice(wrong[i], list), -1);
    CHECK_EQ(mep_parse_choice(memset(endless, 'x', sizeof endless - 1), list), -1);
}

static void counts(void)
{
    CHECK_EQ(mep_parse_count("0"), 0);
    CHECK_EQ(mep_parse_count(" 010 "), 10);
    CHECK_EQ(mep_parse_count("5000000000"), 5000000000);
    const char *wrong[] = {"", " ", "-1", "4K", "1.5", "0x10", "1 2", "4,2", "9223372036854775808"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CHECK_EQ(mep_parse_count(wrong[i]), -1);
}

static void sizes(void)
{
    CHECK_EQ(mep_parse_bytes("4096"), 4096);
    CHECK_EQ(mep_parse_bytes("12b"), 12);
    CHECK_EQ(mep_parse_bytes("64K"), 65536);
    CHECK_EQ(mep_parse_bytes(" 64 kb "), 65536);
    CHECK_EQ(mep_parse_bytes("1MiB"), 1048576);
    CHECK_EQ(mep_parse_bytes("3g"), 3221225472);
    CHECK_EQ(mep_parse_bytes("8589934591G"), INT64_MAX - (1 << 30) + 1);
    const char *wrong[] = {"", "K", "-4K", "1.5M", "64KK", "64Ki", "8589934592G"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CHECK_EQ(mep_parse_bytes(wrong[i]), -1);
}

static void printed_sizes_read_back(void)
{
    const char *units[] = {"", "k", "MB", " GiB"};
    struct random random = random_stream(0);
    for (int i = 0; i < 10000; i++) {
        char text[32];
        uint32_t number = random_below(&random, UINT32_MAX) >> i % 32;
        uint32_t unit = random_below(&random, COUNT_OF(units));
        snprintf(text, sizeof text, "%u%s", number, units[unit]);
        CHECK_EQ(mep_parse_bytes(text), (int64_t)number << 10 * unit);
    }
}

static void distances(void)
{
    char endless[500] = {0};
    CHECK_EQ(mep_parse_distance("MEP_wait", "MEP_WAIT"), 0);
    CHECK_EQ(mep_parse_distance("MEP_WAT", "MEP_WAIT"), 1);
    CHECK_EQ(mep_parse_distance("MEP_WAITS", "MEP_WAIT"), 1);
    CHECK_EQ(mep_parse_distance("MEP_WIAT", "MEP_WAIT"), 2);
    CHECK_EQ(mep_parse_distance("", "MEP"), 3);
    CHECK_EQ(mep_parse_distance(memset(endless, 'E', sizeof endless - 1), "MEP"), 498);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(trimming),  CASE(choices), CASE(counts), CASE(sizes), CASE(printed_sizes_read_back),
        CASE(distances),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
