package gradefleet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.DynamicTestInvocationContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.platform.commons.support.AnnotationSupport;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.discovery.ClassNameFilter;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * Runs the assignment's test classes on JUnit 5 or 6, and reports each case as it begins and ends.
 *
 * <p>The arguments are the folder of the runner and the names of those classes. events.rs describes
 * the file {@code plan} and the events. This is compiled for each submission, so it does without
 * lambdas and streams, which are slow to compile and to start.
 */
public final class RunJunit implements TestExecutionListener, PostDiscoveryFilter {
    private static final int MAX_DETAILS = 2000;
    private static final String TIMEOUT = "junit.jupiter.execution.timeout.";
    /** A full heap leaves no room to make this line. */
    private static final byte[] OUT_OF_MEMORY = "{\"event\":\"cause\",\"cause\":\"memory\"}\n".getBytes(UTF_8);

    private static OutputStream events;
    private static long caseMs;
    private static long stepMs;
    private static Set<String> settled;
    private static boolean hasTimeouts;
    private TestPlan plan;

    private RunJunit() {}

    public static void main(String[] arguments) throws IOException {
        Path folder = Paths.get(arguments[0]);
        List<String> lines = Files.readAllLines(folder.resolve("plan"));
        caseMs = Long.parseLong(lines.get(0));
        stepMs = Long.parseLong(lines.get(1));
        settled = new HashSet<>(lines.subList(2, lines.size()));
        events = new FileOutputStream("/dev/fd/3");
        String[] classes = Arrays.copyOfRange(arguments, 1, arguments.length);
        for (int index = 0; index < classes.length; index++) {
            classes[index] = Pattern.quote(classes[index]) + "(\\$.*)?";
        }

        RunJunit runner = new RunJunit();
        LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request();
        Optional<String> mode = request.build().getConfigurationParameters().get(TIMEOUT + "mode");
        hasTimeouts = !mode.orElse("").trim().equalsIgnoreCase("disabled");
        request.selectors(DiscoverySelectors.selectClasspathRoots(Collections.singleton(folder.resolve("classes"))))
                .filters(ClassNameFilter.includeClassNamePatterns(classes), runner)
                .configurationParameter(TIMEOUT + "mode", "disabled")
                .configurationParameter("junit.jupiter.execution.parallel.enabled", "false")
                .configurationParameter("junit.jupiter.extensions.autodetection.enabled", "true");
        Launcher launcher = LauncherFactory.create();
        runner.plan = launcher.discover(request.build());
        Runtime runtime = Runtime.getRuntime();
        send("ready", "");
        try {
            launcher.execute(runner.plan, runner);
            send("done", "");
        } catch (OutOfMemoryError error) {
            events.write(OUT_OF_MEMORY);
        }
        // A thread that the tested code left running must not keep the run going.
        runtime.halt(0);
    }

    @Override
    public FilterResult apply(TestDescriptor test) {
        for (TestDescriptor it = test; it != null; it = it.getParent().orElse(null)) {
            if (settled.contains(it.getUniqueId().toString())) {
                return FilterResult.excluded("It has a result.");
            }
        }
        return FilterResult.included("It has no result yet.");
    }

    @Override
    public void testPlanExecutionStarted(TestPlan started) {
        plan = started;
        for (TestIdentifier root : plan.getRoots()) {
            dynamicTestRegistered(root);
        }
    }

    /** Announces a test and those in it, under the names that JUnit's XML report gives them. */
    @Override
    public void dynamicTestRegistered(TestIdentifier test) {
        String className = "";
        TestIdentifier root = test;
        for (TestIdentifier it = test; it != null; it = plan.getParent(it).orElse(null)) {
            TestSource source = it.getSource().orElse(null);
            if (className.isEmpty() && source instanceof ClassSource) {
                className = ((ClassSource) source).getClassName();
            }
            root = it;
        }
        boolean isCase = test.isTest() || test.getSource().orElse(null) instanceof MethodSource;
        send("found", field("id", test.getUniqueId())
                + field("parent", test.getParentId().orElse(""))
                + field("kind", isCase ? "case" : "suite")
                + field("class", className)
                + field("name", isCase ? test.getLegacyReportingName() : "")
                + ",\"suites\":[" + quoted(root.getDisplayName()) + "]");
        for (TestIdentifier child : plan.getChildren(test)) {
            dynamicTestRegistered(child);
        }
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        if (!settled.contains(test.getUniqueId())) {
            send("begin", field("id", test.getUniqueId()));
        }
        startClock(stepMs);
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        end(test, "skipped", reason == null ? "" : reason);
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        Throwable error = result.getThrowable().orElse(null);
        if (result.getStatus() == TestExecutionResult.Status.FAILED) {
            end(test, "failed", error == null ? "" : detailsOf(error));
        } else if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
            end(test, "skipped", String.valueOf(error));
        } else {
            end(test, "passed", "");
        }
    }

    private static void end(TestIdentifier test, String status, String details) {
        if (!settled.contains(test.getUniqueId())) {
            send("end", field("id", test.getUniqueId()) + field("status", status) + field("details", details));
        }
    }

    private static String detailsOf(Throwable error) {
        StringWriter trace = new StringWriter();
        error.printStackTrace(new PrintWriter(trace));
        if (trace.toString().contains("Caused by: java.lang.OutOfMemoryError")) {
            write(OUT_OF_MEMORY);
        }
        String text = trace.toString().replaceAll("\n\tat (org\\.junit\\.|java\\.base/|gradefleet\\.).*", "");
        int half = MAX_DETAILS / 2;
        return text.length() <= MAX_DETAILS
                ? text
                : text.substring(0, half) + "\n...\n" + text.substring(text.length() - half);
    }

    private static void startClock(long milliseconds) {
        write(((char) 0x1e + Long.toString(milliseconds) + "\n").getBytes(UTF_8));
    }

    private static void send(String event, String fields) {
        write(("{\"event\":" + quoted(event) + fields + "}\n").getBytes(UTF_8));
    }

    private static void write(byte[] line) {
        try {
            events.write(line);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static String field(String name, String value) {
        return "," + quoted(name) + ":" + quoted(value);
    }

    private static String quoted(String text) {
        StringBuilder json = new StringBuilder("\"");
        for (char letter : text.toCharArray()) {
            if (letter < ' ' || letter == '"' || letter == '\\') {
                json.append("\\u").append(Integer.toHexString(0x10000 + letter).substring(1));
            } else {
                json.append(letter);
            }
        }
        return json.append('"').toString();
    }

    /**
     * Times each method on the sandbox's clock, in place of JUnit's timeouts, which use the real
     * one. It also passes over the settled cases that JUnit makes only while it runs.
     */
    public static final class Clock implements InvocationInterceptor {
        public Clock() {}

        @Override
        public <T> T interceptTestClassConstructor(
                Invocation<T> call, ReflectiveInvocationContext<Constructor<T>> constructor, ExtensionContext context)
                throws Throwable {
            return timed(call, caseMs);
        }

        @Override
        public void interceptBeforeAllMethod(
                Invocation<Void> call, ReflectiveInvocationContext<Method> method, ExtensionContext context)
                throws Throwable {
            runForClass(call, context, limitOf(method, context, "beforeall", "lifecycle"));
        }

        @Override
        public void interceptBeforeEachMethod(
                Invocation<Void> call, ReflectiveInvocationContext<Method> method, ExtensionContext context)
                throws Throwable {
            run(call, context, limitOf(method, context, "beforeeach", "lifecycle"));
        }

        @Override
        public void interceptTestMethod(
                Invocation<Void> call, ReflectiveInvocationContext<Method> method, ExtensionContext context)
                throws Throwable {
            run(call, context, limitOf(method, context, "test", "testable"));
        }

        @Override
        public void interceptTestTemplateMethod(
                Invocation<Void> call, ReflectiveInvocationContext<Method> method, ExtensionContext context)
                throws Throwable {
            run(call, context, limitOf(method, context, "testtemplate", "testable"));
        }

        @Override
        public <T> T interceptTestFactoryMethod(
                Invocation<T> call, ReflectiveInvocationContext<Method> method, ExtensionContext context)
                throws Throwable {
            return timed(call, limitOf(method, context, "testfactory", "testable"));
        }

        @Override
        public void interceptDynamicTest(
                Invocation<Void> call, DynamicTestInvocationContext test, ExtensionContext context)
                throws Throwable {
            run(call, context, caseMs);
        }

        @Override
        public void interceptAfterEachMethod(
                Invocation<Void> call, ReflectiveInvocationContext<Method> method, ExtensionContext context)
                throws Throwable {
            run(call, context, limitOf(method, context, "aftereach", "lifecycle"));
        }

        @Override
        public void interceptAfterAllMethod(
                Invocation<Void> call, ReflectiveInvocationContext<Method> method, ExtensionContext context)
                throws Throwable {
            runForClass(call, context, limitOf(method, context, "afterall", "lifecycle"));
        }

        private static void run(Invocation<Void> call, ExtensionContext context, long limit) throws Throwable {
            if (settled.contains(context.getUniqueId())) {
                call.skip();
            } else {
                timed(call, limit);
            }
        }

        private static void runForClass(Invocation<Void> call, ExtensionContext context, long limit) throws Throwable {
            send("hook", field("id", context.getUniqueId()));
            timed(call, limit);
            send("leave", field("id", context.getUniqueId()));
        }

        private static <T> T timed(Invocation<T> call, long limit) throws Throwable {
            startClock(limit);
            try {
                return call.proceed();
            } finally {
                startClock(stepMs);
            }
        }

        /** Looks where JUnit does: at the method, at a case's classes, and then in the settings. */
        private static long limitOf(
                ReflectiveInvocationContext<Method> method, ExtensionContext context, String kind, String family) {
            if (!hasTimeouts) {
                return caseMs;
            }
            Optional<Timeout> stated = AnnotationSupport.findAnnotation(method.getExecutable(), Timeout.class);
            ExtensionContext outer = family.equals("testable") ? context : null;
            for (; outer != null && !stated.isPresent(); outer = outer.getParent().orElse(null)) {
                stated = AnnotationSupport.findAnnotation(outer.getElement().orElse(null), Timeout.class);
            }
            if (stated.isPresent()) {
                return Math.max(1, stated.get().unit().toMillis(stated.get().value()));
            }
            for (String key : new String[] {kind + ".method.default", family + ".method.default", "default"}) {
                long limit = milliseconds(context.getConfigurationParameter(TIMEOUT + key).orElse(""));
                // The assignment's own time for a case outranks the most general setting.
                if (limit > 0 && (caseMs == stepMs || !key.equals("default"))) {
                    return limit;
                }
            }
            return caseMs;
        }

        /** Reads a setting such as "500 ms", and gives 0 for anything else. */
        private static long milliseconds(String setting) {
            if (setting.isEmpty()) {
                return 0;
            }
            Matcher parts = Pattern.compile("(\\d{1,12}) ?(\\S*)").matcher(setting.trim().toLowerCase(Locale.ROOT));
            List<String> units = Arrays.asList("ns", "\u03bcs", "ms", "s", "", "m", "h", "d");
            double[] sizes = {1e-6, 1e-3, 1, 1e3, 1e3, 6e4, 3.6e6, 8.64e7};
            if (!parts.matches() || !units.contains(parts.group(2))) {
                return 0;
            }
            return (long) Math.ceil(Long.parseLong(parts.group(1)) * sizes[units.indexOf(parts.group(2))]);
        }
    }
}
