package dev.watchkeeper.testkit;

import dev.watchkeeper.controlplane.ControlPlane;
import java.io.IOException;
import java.net.URISyntaxException;
import java.util.List;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.platform.commons.support.AnnotationSupport;

/**
 * Gives tests a {@link TestCluster} parameter. All tests in a JVM share one control plane, started on first use; each
 * test has a namespace of its own, also in its {@code @BeforeEach} methods.
 *
 * <pre>{@code
 * @ExtendWith(ControlPlaneExtension.class)
 * class WidgetTest {
 *   @Test void reconciles(TestCluster cluster) { ... }
 * }
 * }</pre>
 *
 * The CRDs under {@code META-INF/fabric8} on the class path are installed before the first test.
 */
public final class ControlPlaneExtension implements ParameterResolver {
    private static final ExtensionContext.Namespace STORE =
            ExtensionContext.Namespace.create(ControlPlaneExtension.class);

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == TestCluster.class;
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
        boolean workloads = wantsWorkloads(context);
        ControlPlane plane = context.getRoot()
                .getStore(STORE)
                .getOrComputeIfAbsent(
                        List.of(ControlPlane.class, workloads), unused -> start(workloads), ControlPlane.class);
        return context.getStore(STORE).getOrComputeIfAbsent(context.getUniqueId(), unused -> new TestCluster(plane));
    }

    private static boolean wantsWorkloads(ExtensionContext context) {
        return AnnotationSupport.isAnnotated(context.getElement(), WithWorkloads.class)
                || context.getParent()
                        .filter(ControlPlaneExtension::wantsWorkloads)
                        .isPresent();
    }

    private static ControlPlane start(boolean workloads) {
        ControlPlane.Builder builder = ControlPlane.builder();
        try {
            ClassPathCrds.find(Thread.currentThread().getContextClassLoader()).forEach(builder::crd);
        } catch (IOException | URISyntaxException e) {
            throw new IllegalStateException("cannot read the CRDs on the class path", e);
        }
        return (workloads ? builder.withWorkloads() : builder).start();
    }
}
