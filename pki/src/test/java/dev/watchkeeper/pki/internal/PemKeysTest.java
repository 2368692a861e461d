package dev.watchkeeper.pki.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PemKeysTest {
    @TempDir
    Path directory;

    private void openssl(String arguments) throws IOException, InterruptedException {
        Process process;
        try {
            process = new ProcessBuilder(("openssl " + arguments).split(" "))
                    .directory(directory.toFile())
                    .redirectErrorStream(true)
                    .start();
        } catch (IOException e) {
            process = abort("openssl is not installed");
        }
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.waitFor()).as(output).isZero();
    }

    @ParameterizedTest
    @CsvSource({
        "rsa:2048, pkey, PRIVATE KEY",
        "rsa:2048, pkey -traditional, RSA PRIVATE KEY",
        "ec -pkeyopt ec_paramgen_curve:P-256, pkey, PRIVATE KEY",
        "ec -pkeyopt ec_paramgen_curve:P-256, ec, EC PRIVATE KEY",
        "ec -pkeyopt ec_paramgen_curve:P-384, ec, EC PRIVATE KEY",
        "ec -pkeyopt ec_paramgen_curve:P-521, ec, EC PRIVATE KEY",
        "ed25519, pkey, PRIVATE KEY"
    })
    void readsTheKeysThatOpensslWritesWhateverTheirLabel(String algorithm, String form, String label) throws Exception {
        openssl("req -x509 -nodes -subj /CN=test -out tls.crt -keyout made.key -newkey " + algorithm);
        openssl(form + " -in made.key -out tls.key");
        assertThat(Files.readString(directory.resolve("tls.key"))).startsWith("-----BEGIN " + label);
        Identity identity = Identity.in(directory);
        assertThat(PemKeys.managers(identity.certificate(), identity.key())).hasSize(1);
        assertThat(PemKeys.managers(identity.certificate(), identity.key().replace(label, "OTHER PRIVATE KEY")))
                .hasSize(1);
    }

    @Test
    void aDamagedKeyIsRefusedByName() {
        String certificate = Authority.selfSigned(Instant.now()).certificate();
        assertThatThrownBy(() ->
                        PemKeys.managers(certificate, "-----BEGIN EC PRIVATE KEY-----\nAAAA\n-----END EC PRIVATE KEY"))
                .hasMessage("the key is not an EC key, as its certificate needs");
    }
}
