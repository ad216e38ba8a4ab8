TARGET := $(or $(CARGO_TARGET_DIR),target)
DEBUG := $(TARGET)/debug/gradefleet
RELEASE := $(TARGET)/release/gradefleet
# These tests run in nested sandboxes, and then again in fresh containers.
IN_EACH_ISOLATION := misbehaviour:: sandbox::
VM_TESTS := misbehaviour:: separation:: a_verdict_follows a_program_is_confined files_from_earlier_runs

.PHONY: run test test-slow test-vm test-cluster soak term pin-release fleet fleet-stop bench dist publish image debug release docker

run: docker
	@deploy/scripts/run-example

test: debug
	cargo test --locked --workspace --no-run
	$(DEBUG) images build --all --servers --renew
	deploy/scripts/install-deploy-tools
	deploy/scripts/build-browser
	deploy/scripts/with-servers --for-tests sh -ec 'cargo test --locked --workspace -- $(ONLY); \
		$(if $(ONLY),,TEST_ISOLATION=fresh cargo test --locked --workspace --test system -- $(IN_EACH_ISOLATION))'

test-slow:
	$(MAKE) test ONLY="--ignored compose:: courses::"

test-vm: debug
	cargo test --locked --workspace --no-run
	$(DEBUG) images build --servers
	deploy/scripts/with-servers cargo test --locked --workspace --test system \
		--config 'target."cfg(unix)".runner = "$(CURDIR)/deploy/scripts/test-in-vm"' -- $(or $(ONLY),$(VM_TESTS))

test-cluster: debug
	cargo test --locked --workspace --no-run
	$(DEBUG) images build --servers --renew
	deploy/scripts/install-deploy-tools
	deploy/scripts/test-cluster $(DEBUG) \
		cargo test --locked --workspace --test system -- --ignored --nocapture --test-threads 1 cluster::$(ONLY)

soak:
	TEST_SOAK=1 $(MAKE) test ONLY="--nocapture --include-ignored faults:: bursts:: deadline:: failover::"

term: docker
	cargo test --locked --workspace --release --test system --no-run
	$(RELEASE) images build --servers
	TEST_TERM_JOBS=$(or $(JOBS),20000) deploy/scripts/with-servers \
		cargo test --locked --workspace --release --test system -- --nocapture term::

pin-release:
	RELEASE_NAME=$(or $(NAME),$(shell git rev-parse --short HEAD)) $(MAKE) test ONLY="--ignored pin_a_release"

fleet: release
	@deploy/scripts/fleet start $(RELEASE)

fleet-stop:
	@deploy/scripts/fleet stop

bench: docker
	cargo bench --locked --workspace --bench benchmark --no-run
	$(RELEASE) images build --servers --renew
	$(if $(SANDBOX_DOCKER_HOST),DOCKER_HOST=$(SANDBOX_DOCKER_HOST) $(RELEASE) images build --renew python java cpp)
	deploy/scripts/with-servers cargo bench --locked --workspace --bench benchmark -- $(ONLY)

dist:
	@binary=$$(deploy/scripts/build-static) && deploy/scripts/build-archive "$$binary"

publish: docker
	@deploy/scripts/publish "$(REGISTRY)"

image: docker
	@deploy/scripts/build-image

debug: docker
	cargo build --locked --workspace

release: docker
	cargo build --locked --workspace --release

docker:
	@deploy/scripts/require-docker
