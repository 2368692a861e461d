package dev.watchkeeper.webhook;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.pki.internal.PemKeys;
import io.fabric8.kubernetes.api.model.Secret;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

class CertificatesTest {
    private final Certificates certificates = new Certificates(null, new Key("ns", "hooks"), List.of("hooks.ns.svc"));

    private static boolean trusts(Secret bundle, Secret served) throws GeneralSecurityException {
        X509Certificate leaf = PemKeys.certificates(Certificates.file(served, "tls.crt"))[0];
        return Arrays.stream(PemKeys.certificates(Certificates.file(bundle, "ca.crt")))
                .anyMatch(ca -> ca.getSubjectX500Principal().equals(leaf.getIssuerX500Principal()));
    }

    @Test
    void inARenewalAReplicaAndABundleThatAreOneStepApartStillAgree() throws GeneralSecurityException {
        Instant start = Instant.parse("2030-01-01T00:00:00Z");
        List<Secret> states = new ArrayList<>(List.of(certificates.next(null, start)));
        for (int hour = 0; hour < 72; hour++) {
            Secret last = states.get(states.size() - 1);
            Secret next =
                    certificates.next(last, start.plus(Duration.ofDays(3284).plusHours(hour)));
            if (!next.equals(last)) {
                assertThat(trusts(last, next) && trusts(next, last)).isTrue();
                states.add(next);
            }
        }
        assertThat(states).hasSize(4);
        assertThat(trusts(states.get(3), states.get(0))).isFalse();
    }

    @Test
    void aCertificateForOtherHostsIsReplacedAtOnceAndStaysTrusted() throws GeneralSecurityException {
        Secret old = new Certificates(null, certificates.secret(), List.of("other")).next(null, Instant.now());
        Secret next = certificates.next(old, Instant.now());
        assertThat(trusts(next, old) && trusts(next, next) && !trusts(old, next))
                .isTrue();
    }
}
