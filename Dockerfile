FROM python:3.14-slim

WORKDIR /src
COPY requirements.lock pyproject.toml ./
RUN pip install --no-cache-dir --constraint requirements.lock uv \
    && uv venv /venv \
    && uv pip install --no-cache --python /venv --compile-bytecode \
        --constraints requirements.lock --requirements pyproject.toml --extra postgres
COPY . .
RUN uv pip install --no-cache --python /venv --compile-bytecode --no-deps .

RUN useradd --create-home --uid 1000 geostyle \
    && install -d -o geostyle /data /models
USER geostyle
WORKDIR /home/geostyle
ENV PATH=/venv/bin:$PATH GEOSTYLE_HOME=/data DAGSTER_HOME=/data/dagster HF_HOME=/models
CMD ["geostyle", "--help"]
