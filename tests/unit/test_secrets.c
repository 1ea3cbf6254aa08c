#include "support.h"

#include <string.h>

#include "record/secrets/secrets.h"

/* Arguments are written with | between them. */
static void assert_masked(const char *given, const char *wanted)
{
    struct buffer out = {0};
    char argv[256];
    size_t size = strlen(given) + 1;

    for (size_t i = 0; i < size; i++)
        argv[i] = given[i] == '|' ? '\0' : given[i];
    secrets_mask(&out, argv, size);
    for (size_t i = 0; i + 1 < out.size; i++)
        out.data[i] = out.data[i] ? out.data[i] : '|';
    assert_string_equal(out.data, wanted ? wanted : given);
    buffer_free(&out);
}

static void secrets_are_masked(void **state UNUSED)
{
    static const char *const cases[][2] = {
        {"x|--token=abc", "x|--token=***"},
        {"x|--api-key|abc|file", "x|--api-key|***|file"},
        {"env|PASSWORD=a b;c|make", "env|PASSWORD=***|make"},
        {"x|-Ddb.password=abc|MYSQL_PWD=abc|DB_PASS=abc",
         "x|-Ddb.password=***|MYSQL_PWD=***|DB_PASS=***"},
        {"x|--env=AWS_SECRET_ACCESS_KEY=a/b+c", "x|--env=AWS_SECRET_ACCESS_KEY=***"},
        {"git|clone|https://me:p@ss@host/a@b", "git|clone|https://me:***@host/a@b"},
        {"git|clone|https://abc@host/x", "git|clone|https://***@host/x"},
        {"x|https://host/?a=1&access_token=abc&b=2", "x|https://host/?a=1&access_token=***&b=2"},
        {"curl|-H|Authorization: Basic abc|-u|me:abc", "curl|-H|Authorization: ***|-u|me:***"},
        {"x|X-Api-Key: 12345", "x|X-Api-Key: ***"},
        {"sh|-c|A=1 TOKEN='a b' run --password abc; ls",
         "sh|-c|A=1 TOKEN='***' run --password ***; ls"},
        {"sh|-c|TOKEN=abc run", "sh|-c|TOKEN=*** run"},
        {"sh|-c|curl -u me:abc -H \"Cookie: a=b\" x", "sh|-c|curl -u me:*** -H \"Cookie: ***\" x"},
        {"x|{\"secret\": \"a\\\"b\", \"n\": 1}", "x|{\"secret\": \"***\", \"n\": 1}"},
        {"python|-c|login(password = 'abc')", "python|-c|login(password = '***')"},
        {"x|hf_abcdefghijklmnopqrstuvwxyz", "x|***"},
        {"mysql|-u|root|-pabc|db", "mysql|-u|root|-p***|db"},
        {"sshpass|-p|abc|ssh|-p|22", "sshpass|-p|***|ssh|-p|22"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_masked(cases[i][0], cases[i][1]);
}

static void ordinary_arguments_stay(void **state UNUSED)
{
    static const char *const cases[] = {
        "train|--max-tokens=4096|--tokenizer|gpt2|--token-file|a.txt",
        "cc|-c|src/token.c|-o|password.o|-fpass-plugin=x|-fdisable-pass=x",
        "make|PWD=/src|bypass=1||token",
        "git|clone|ssh://git@host/x|git@host:y|https://host:8080/a@b",
        "docker|run|-u|1000:1000|--no-password|image|--password-stdin|-p|80",
        "x|--token|--verbose|auth::token|auth:8080|hf_model_configuration_file.py",
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_masked(cases[i], NULL);
}

static void any_bytes_keep_their_arguments(void **state UNUSED)
{
    static const char *const pieces[] = {"token", "=", ":", "://", "@",    "'",  "\"",
                                         "\\",    " ", "-", "--",  "curl", "-u", "bearer",
                                         "\xff",  "a", "",  "-p",  "mysql"};
    uint64_t seed = 1;

    for (int round = 0; round < 20000; round++) {
        struct buffer text = {0}, out = {0};
        size_t arguments = 1, found = 0;

        for (uint64_t left = random_below(&seed, 12); left > 0; left--) {
            const char *piece = pieces[random_below(&seed, COUNT_OF(pieces))];
            buffer_append(&text, piece, *piece ? strlen(piece) : 1);
            arguments += !*piece;
        }
        /* Cut off, and in a block of its exact size, so that a read past the end is caught. */
        buffer_putc(&text, 'n');
        char *argv = memcpy(malloc(text.size), text.data, text.size);
        secrets_mask(&out, argv, text.size);
        for (size_t i = 0; i < out.size; i++)
            found += out.data[i] == '\0';
        assert_int_equal(found, arguments);
        free(argv);
        buffer_free(&text);
        buffer_free(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_masked),
        cmocka_unit_test(ordinary_arguments_stay),
        cmocka_unit_test(any_bytes_keep_their_arguments),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
