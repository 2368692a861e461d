package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaCodeUnitAccess;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.fabric8.kubernetes.client.http.HttpClient;
import java.util.List;
import java.util.ServiceLoader;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** The libraries are compiled against fabric8 8, and run beside whichever fabric8 and Jackson a project has. */
class LinkageTest {
    private static final List<JavaCodeUnitAccess<?>> CALLS = new ClassFileImporter()
                    .withImportOption(location -> !location.matches(
                                    Pattern.compile(
                                            ".*(/(it|cli|recorder|examples|bench|simulation)/|Test|Fuzzer|Samples|Jackson[23]Mapper).*"))
                            || location.contains("TestCluster"))
                    .importPackages("dev.watchkeeper")
                    .stream()
                    .flatMap(type -> type.getCodeUnitAccessesFromSelf().stream())
                    .toList();

    @Test
    void everyCallIntoFabric8Resolves() {
        assertThat(CALLS.stream().filter(call -> call.getTargetOwner().getName().startsWith("io.fabric8")))
                .hasSizeGreaterThan(300)
                .filteredOn(call -> !call.getTargetOwner().isArray()
                        && call.getTarget().resolveMember().isEmpty())
                .filteredOn(call -> !forwardsAnOverride(call))
                .filteredOn(call -> !call.getOrigin().getFullName().contains("Fabric8.tlsServerName"))
                .extracting(JavaCodeUnitAccess::getDescription)
                .isEmpty();
    }

    /** Only a fabric8 that has a method calls its override. */
    private static boolean forwardsAnOverride(JavaCodeUnitAccess<?> call) {
        return call.getOriginOwner().isAssignableTo(call.getTargetOwner().getName())
                && call.getOrigin().getName().equals(call.getName())
                && call.getOrigin()
                        .getRawParameterTypes()
                        .equals(call.getTarget().getRawParameterTypes());
    }

    @Test
    void nothingBuildsAMapperOfJackson3() {
        assertThat(CALLS.stream().filter(call -> call.getTargetOwner().getName().startsWith("tools.jackson")))
                .isNotEmpty()
                .filteredOn(call -> call.getTargetOwner().getName().contains("Mapper")
                        || call.getName().matches("to(Pretty)?String"))
                .extracting(JavaCodeUnitAccess::getDescription)
                .isEmpty();
    }

    @Test
    void thereIsOneHttpClient() {
        assertThat(ServiceLoader.load(HttpClient.Factory.class).stream()
                        .map(each -> each.type().getSimpleName()))
                .containsExactly("JdkHttpClientFactory");
    }
}
