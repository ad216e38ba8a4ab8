# What a Gradescope autograder's setup.sh takes for granted.
FROM gradefleet/sandbox-python:latest

RUN mkdir -p /usr/share/man/man1 \
    && install-packages ca-certificates curl g++ gcc git libc6-dev python3-dev python3-pip sudo unzip wget

# The authorities that this machine trusts, so that setup.sh reaches the same package mirrors.
COPY host-certificates.crt /usr/local/share/host-certificates.crt
RUN cat /usr/local/share/host-certificates.crt >> /etc/ssl/certs/ca-certificates.crt
ENV PIP_CERT=/etc/ssl/certs/ca-certificates.crt PIP_BREAK_SYSTEM_PACKAGES=1 PIP_NO_CACHE_DIR=1

COPY apt-get.sh /usr/local/bin/apt-get
RUN ln -s apt-get /usr/local/bin/apt
