#include "support.h"

#include <string.h>

#include "base/text.h"
#include "record/secrets/secrets.h"

/* Arguments are written with a tab between them, and each secret between « and ». */
static void split_case(const char *written, struct buffer *given, struct buffer *wanted)
{
    bool in_secret = false;

    for (const char *at = written; *at; at++) {
        if (text_starts_with(at, "«") || text_starts_with(at, "»")) {
            in_secret = !in_secret;
            buffer_puts(wanted, in_secret ? SECRET_MASK : "");
            at++;
            continue;
        }
        buffer_putc(given, *at == '\t' ? '\0' : *at);
        if (!in_secret)
            buffer_putc(wanted, *at);
    }
}

static void check_cases(const char *const *cases, size_t count, bool is_text)
{
    size_t wrong = 0;

    for (size_t i = 0; i < count; i++) {
        struct buffer given = {0}, wanted = {0}, out = {0};

        split_case(cases[i], &given, &wanted);
        if (is_text)
            secrets_mask_text(&out, buffer_text(&given));
        else
            secrets_mask(&out, buffer_text(&given), given.size + 1);
        for (size_t at = 0; at + 1 < out.size; at++)
            out.data[at] = out.data[at] ? out.data[at] : '\t';
        if (strcmp(buffer_text(&out), buffer_text(&wanted)) != 0 && ++wrong)
            print_error("wanted %s\n   got %s\n", wanted.data, out.data);
        buffer_free(&given);
        buffer_free(&wanted);
        buffer_free(&out);
    }
    assert_int_equal(wrong, 0);
}

static void named_values_are_masked_to_their_end(void **state UNUSED)
{
    static const char *const cases[] = {
        "x\t--token=«abc»\t--api-key\t«abc»\tfile\t--db-pass\t«abc»\t--secret\t«-Zq7x9»",
        "env\tPASSWORD=«a b;c»\tOPENAI_KEY=«abc»\tSSHPASS=«abc»\tadminPass=«abc»\tmake",
        "x\t-Ddb.password=«abc»\tMYSQL_PWD=«abc»\tDB_PASS=«abc»\t/p:Password=«abc»",
        "x\t--env=AWS_SECRET_ACCESS_KEY=«/a/b+c»\t--env=DB_PASSWORD=«a&b=c;d|e f'g»",
        "x\t--password=«'a'b c'd»",
        "x\tX-Api-Key: «12345»\tX-Api-Key:«7abc»\tpassword:«1234»\ttoken:«7abc»",
        "x\t-H\tAuthorization: «Digest user=\"me\", response=\"abc\"»",
        "x\t--header=Cookie: «a=b; c=d»\t/password:«abc»",
        "x\thttps://host/?a=1&access_token=«a&b»&b=2&sig=«abc»&key=«abc»",
        "x\tServer=db;User Id=me;Password=«a b;c»;Database=x\tUid=me;PWD=«{a;b=c}»;Port=1",
        "x\tServer=db; Pwd=«a b»; Port=1\thost=db password=«a;b» dbname=x",
        "x\tAccountName=me;AccountKey=«a/b==»;EndpointSuffix=net\ta=1,db.password=«a,b»,c=2",
        "x\t{\"secret\": \"«a\\\"b»\", \"n\": 1, \"password\": «1234», \"auth\": «{\"a\": 1}»}",
        "x\t{\"body\": \"{\\\"password\\\": \\\"«a\\\\\\\"b»\\\", \\\"n\\\": 1}\"}",
        "x\t\"{\\\"a\\\":\\\"{\\\\\\\"token\\\\\\\":\\\\\\\"«abc»\\\\\\\"}\\\"}\"",
        "x\t{\\\"password\\\":\\\"«a b»\\\"}\t{'api_key': '«abc»'}\t<password>«abc»</password>",
        "x\t[{\"name\":\"DB_PASSWORD\",\"value\":\"«abc»\"}]\tKey=DBPassword,ParameterValue=«abc»",
        "x\t{\\u0022token\\u0022:\\u0022«abc»\\u0022}\t{&quot;token&quot;:&quot;«abc»&quot;}",
        "x\tdata=%7B%22password%22%3A%22«a%20b»%22%7D\thttps://host/?next=%2F%3Ftoken%3D«abc»",
        "env\tDB_PASSWORD_PROD=«abc»\tTOKEN_GITHUB=«abc»\tAPI_KEY_2=«abc»\tx\t--password2\t«abc»",
        "x\t--key\t«Zq7xInvented4Kw»\thttps://host/?code=«Zq7xInvented4Kw»&state=1",
        "python\t-c\tget(url, auth=«('me', 'abc')»)",
        "sqlcipher\tdb\tPRAGMA key = '«a b»'",
        "x\tuser: me\npassword: «a b»\nport: 1",
        "python\t-c\tlogin(password = '«abc»'); os.environ['TOKEN'] = '«abc»'",
        "psql\t-c\tALTER USER me WITH PASSWORD '«a b»'",
        "mysql\t-e\tCREATE USER me IDENTIFIED WITH sha BY '«a b»' ORDER",
    };

    check_cases(cases, COUNT_OF(cases), false);
}

static void addresses_and_tokens_are_masked(void **state UNUSED)
{
    static const char *const cases[] = {
        "git\tclone\thttps://me:«p@ss»@host/a@b\thttps://«abc»@host/x\tredis://:«abc»@host",
        "x\tpostgres://me:«a/b#c»@host/db\tamqp://me:«1a/b»@host\thttps:\\/\\/me:«abc»@host",
        "x\tme:«abc»@tcp(host:3306)/db\t--proxy=me:«abc»@host:3128",
        "x\tjdbc:oracle:thin:me/«abc»@//host:1521/db\tjdbc:mysql://host/db?password=«abc»",
        "x\t«hf_abcdefghijklmnopqrstuvwxyz»\t«sk-proj-Ab3dEf6hI_jK1-mN0pQr5tUv»",
        "x\t«eyJraWQiOiJrMSJ9.e30.c2ln»\tBearer «abc»\thttps://hooks.slack.com/«services/T/B/x»",
        "x\thttps://api.telegram.org/bot«1:abc/send»\thttps://discord.com/api/webhooks/«1/abc»",
        "x\t-----BEGIN RSA PRIVATE KEY-----«\nabc\n»-----END RSA PRIVATE KEY-----",
    };

    check_cases(cases, COUNT_OF(cases), false);
}

static void options_of_known_programs_are_masked(void **state UNUSED)
{
    static const char *const cases[] = {
        "mysql\t-P\t3306\t-u\troot\t-p«a b»\tdb",
        "/usr/bin/mariadb-dump\t-vp«abc»",
        "sudo\t-u\tdb\tdocker\texec\tbox\tmysqladmin\t-p«old»\tpassword\t«new»",
        "mongosh\t-u\tme\t-p\t«abc»",
        "redis-cli\t-p\t6379\t-a\t«abc»\tconfig\tset\trequirepass\t«abc»",
        "sqlcmd\t-U\tsa\t-P\t«abc»",
        "sqlplus\t-S\tme/«abc@db»",
        "exp\tuserid=me/«abc»",
        "mysqlsh\t--uri=me:«abc»@db",
        "pt-archiver\t--source\th=db,p=«abc»,u=me",
        "db2\tconnect\tto\tdb\tuser\tme\tusing\t«abc»",
        "curl\t-x\tme:«a@b»@proxy\tme:«abc»@host/a@b",
        "http\t-A\tbearer\t-a\t«abc»\thost",
        "ctr\timage\tpull\t-u\tme:«abc»\timage",
        "apptainer\tregistry\tlogin\t-p\t«abc»",
        "vault\tkv\tput\t-mount=secret\tapp\tuser=«a»\tvalue=«b,c=d»",
        "rclone\tconfig\tcreate\tname\tsftp\tpass\t«abc»",
        "poetry\tconfig\thttp-basic.name\tme\t«abc»",
        "pkcs11-tool\t--pin\t«1234»\t--so-pin=«1234»",
        "qpdf\t--encrypt\t«a»\t«b»\t256\t--\tin.pdf",
        "ldapsearch\t-xw\t«abc»",
        "curl\t-su\tme:«abc»\t-sSLume:«abc»\t--user=me:«abc»\t-u\t«key»:\t-b\tid=«abc»\t-o\ta:b",
        "http\t-a\tme:«abc»\thost:80",
        "smbclient\t-U\tme%«abc»",
        "mount\t-o\tuser=me%«abc»,vers=3",
        "sshpass\t-p\t«abc»\tssh\t-p\t22",
        "docker\tlogin\t-u\tme\t-p\t«abc»\thost",
        "helm\tregistry\tlogin\t-p=«abc»",
        "kubectl\tcreate\tsecret\tgeneric\tname\t--from-literal=a=«b»\t--from-literal\tc=«d»",
        "az\tlogin\t-p\t«abc»",
        "aws\tconfigure\tset\taws_secret_access_key\t«abc»",
        "vault\tlogin\t«abc»",
        "openssl\tenc\t-k\t«abc»\t-K\t«00ff»\t-pass\t«pass:abc»\t-key\tname\t-in\tfile",
        "zip\t-rP\t«abc»\ta.zip",
        "7z\ta\t-p«abc»\ta.7z",
        "ssh-keygen\t-N\t«abc»\t-f\tid",
        "htpasswd\t-Bbc\tfile\tme\t«abc»",
    };

    check_cases(cases, COUNT_OF(cases), false);
}

static void scripts_are_masked_word_by_word(void **state UNUSED)
{
    static const char *const cases[] = {
        "sh\t-c\tA=1 TOKEN='«a b»' run --password «abc»; ls",
        "sh\t-ec\tTOKEN=«abc» run --password \"«a b»\" && mysql -p'«a b»' && mkdir -p dir",
        "sh\t-c\tcurl -u me:«abc» -H \"Cookie: «a=b»\" x; sort -u a:b",
        "sh\t-c\tdocker run -e \"PASSWORD=«a b»\" -e TOKEN=«a\\ b» image",
        "sh\t-c\tx=$(curl -su me:«abc» host) \\\n --token \\\n «abc»",
        "sh\t-c\tssh host \"sh -c \\\"mysql -p«abc» db\\\"\"",
        "sh\t-c\techo «abc» | docker login --password-stdin; echo hello | cat",
        "sh\t-c\techo «abc» | docker secret create name -; echo hello | docker run -i image",
        "sh\t-c\tsudo -S true <<< '«abc»'",
        "ssh\thost\tmysql -p«a;b» db",
        "python\t-c\trun(['mysql', '-p«abc»', 'db'])",
    };

    check_cases(cases, COUNT_OF(cases), false);
}

static void free_text_is_masked(void **state UNUSED)
{
    static const char *const cases[] = {
        "deploy --token=«a&b» now",
        "deploy --token «a;b» now",
        "don't mysql -p«abc»",
        "https://me:«abc»@host/",
        "epoch 3: loss=0.1",
        "pass 2",
        "",
    };

    check_cases(cases, COUNT_OF(cases), true);
}

static void ordinary_arguments_stay(void **state UNUSED)
{
    static const char *const cases[] = {
        "train\t--max-tokens=4096\t--tokenizer\tgpt2\t--token-file\ta.txt\t--eos-token\t</s>",
        "cc\t-c\tsrc/token.c\t-o\tpassword.o\t-fpass-plugin=x\t-fdisable-pass=x\t-Rpass=inline",
        "make\tPWD=/src\tbypass=1\t\ttoken\t-DUSE_AUTH=ON\tCACHE_KEY=abc\t-p\tall",
        "git\tclone\tssh://git@host/x\tgit@host:y\thttps://host:8080/a@b\tpostgres://me@host/db",
        "docker\trun\t-u\t1000:1000\t--no-password\timage\t--password-stdin\t-p\t80",
        "docker\trun\t--name\tmongo\t-p\t1:1\t-v\t/etc/passwd:/etc/passwd:ro\torg/auth:1.2",
        "x\tdocker://ubuntu:22.04@sha256:00ff\tauth:latest\t--secret\tid=a,src=b\t:auth:build",
        "x\t--token\t--verbose\tauth::token\tauth:8080\thf_model_configuration_file.py",
        "mysql\t-P\t3306\t-p\tdatabase",
        "make\tTOKEN_FILE=a\tPASSWORD_MIN_LENGTH=128\tEOS_TOKEN_TEXT=end\t-DTOKEN_IF=258",
        "git\tcommit\t-m\tauth: fix the login page\tx\texp\truns/1\t--pass2=fast\t100%25",
        "curl\t-F\tfile=@a\t-H\tFrom: me@host\thost:80/a@b\t-d\t{\"to\":\"me@host\"}",
        "cc\t-I/usr/include/mysql\t-pthread\t-I\t/opt/mysql\t-pipe\t-o\tmysqld\t-pie",
        "rustc\t--extern\tcookie=/tmp/libcookie-1.rmeta\t--extern\tauth=target/libauth.rlib",
        "x\ttoken==1.0\t--key\tcache-for-linux\t--key\tdata/2024/a1.csv\thttp://host/?code=404",
        "psql\t-p\t5432\t-U\tme",
        "sshpass\t-e\tssh\t-p\t22",
        "curl\t-u\tme\t-b\tcookies.txt\t--key\tclient.key\t-ofile.u\thttp://host:80",
        "openssl\trsa\t-passin\tfile:secret.txt\t-pass\tenv:NAME",
        "ffmpeg\t-pass\t1\t--private-key\t~/.ssh/id\tGOOGLE_CREDENTIALS=/a/b.json",
        "git\tlog\t--show-signature\tHEAD\t--key=2\t-k\ttest_password\ta.py::test_token",
        "sh\t-c\tdocker login host; mkdir -p dir; echo 'a b' | sort -u",
    };

    check_cases(cases, COUNT_OF(cases), false);
}

static void secrets_in_memory_are_overwritten_in_place(void **state UNUSED)
{
    char bytes[] = "\1\0\0mysql\0-pabc\0HOME=/root\0TOKEN=abcd\0\0\2";
    static const char wanted[] = "\1\0\0mysql\0-p***\0HOME=/root\0TOKEN=****\0\0\2";

    assert_int_equal(secrets_overwrite(bytes, sizeof(bytes)), 0);
    assert_memory_equal(bytes, wanted, sizeof(wanted));
}

static void any_bytes_keep_their_arguments(void **state UNUSED)
{
    static const char *const pieces[] = {
        "token", "=",    ":",   "://",    "@",        "'",    "\"", "\\", " ",     "-",
        "--",    "curl", "-u",  "bearer", "\xff",     "a",    "",   "-p", "mysql", "|",
        ";",     "[",    ",",   "echo ",  "password", "<",    ">",  "?",  "/",     "1",
        "-c",    "{",    "%22", "%3D",    "\\u00",    "pt-x", "p",  "_",  "TOKEN"};
    uint64_t seed = 1;

    for (int round = 0; round < 50000; round++) {
        struct buffer text = {0}, out = {0};
        size_t arguments = 1, found = 0;

        for (uint64_t left = random_below(&seed, 16); left > 0; left--) {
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
        cmocka_unit_test(named_values_are_masked_to_their_end),
        cmocka_unit_test(addresses_and_tokens_are_masked),
        cmocka_unit_test(options_of_known_programs_are_masked),
        cmocka_unit_test(scripts_are_masked_word_by_word),
        cmocka_unit_test(free_text_is_masked),
        cmocka_unit_test(secrets_in_memory_are_overwritten_in_place),
        cmocka_unit_test(ordinary_arguments_stay),
        cmocka_unit_test(any_bytes_keep_their_arguments),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
